#include "model/encoder.h"

#include <math.h>

#include "base/cancel.h"
#include "base/error.h"
#include "model/encoder_open.h"

struct encoder {
    const struct encoder_backend *backend;
    void *data;
    char *name;
    char *identity;
    size_t width;
};

encoder *encoder_new(const struct encoder_backend *backend, void *data, const char *name,
                     const char *identity, size_t width)
{
    encoder *self = g_new(encoder, 1);
    *self = (encoder){backend, data, g_strdup(name), g_strdup(identity), width};
    return self;
}

encoder *encoder_open(const ponder_encoder_options *options, const ponder_progress *progress,
                      const ponder_cancel *cancel, ponder_error *err)
{
    return options->url ? encoder_open_remote(options, cancel, err)
                        : encoder_open_local(options, progress, cancel, err);
}

void encoder_close(encoder *self)
{
    if (!self)
        return;
    if (self->backend->close)
        self->backend->close(self->data);
    g_free(self->name);
    g_free(self->identity);
    g_free(self);
}

const char *encoder_name(const encoder *self)
{
    return self->name;
}

const char *encoder_identity(const encoder *self)
{
    return self->identity;
}

size_t encoder_width(const encoder *self)
{
    return self->width;
}

/* Scales a vector to length 1. Zeros stay as they are, and are near to nothing. */
static bool normalize(float *vector, size_t width)
{
    double squares = 0;
    for (size_t i = 0; i < width; i++)
        squares += (double)vector[i] * vector[i];
    if (!isfinite(squares))
        return false;
    double scale = squares > 0 ? 1 / sqrt(squares) : 0;
    for (size_t i = 0; i < width; i++)
        vector[i] = (float)(vector[i] * scale);
    return true;
}

bool encoder_embed(encoder *self, const char *const *texts, size_t n, float *vectors,
                   const ponder_cancel *cancel, ponder_error *err)
{
    if (!cancel_check(cancel, err))
        return false;
    if (n > 0 && !self->backend->embed(self->data, texts, n, vectors, cancel, err))
        return false;
    for (size_t i = 0; i < n; i++)
        if (!normalize(vectors + i * self->width, self->width))
            return error_set(err, PONDER_ERROR_MODEL,
                             "the encoder %s gave numbers that are not finite", self->name);
    return true;
}
