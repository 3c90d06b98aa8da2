/* A LoRA adapter in PEFT's format. It changes a linear map W to W + scale * B * A, where A is
 * [rank][columns] and B is [rows][rank]. */
#pragma once

#include "engine/linears.h"
#include "engine/safetensors.h"

#define ADAPTER_CONFIG "adapter_config.json"
#define ADAPTER_WEIGHTS "adapter_model.safetensors"
#define ADAPTER_MAX_RANK 1024

/* What ponder adds to PEFT's format, in the metadata of the weights: a version, and the
 * decoder_fingerprint() of the model that the adapter was trained on. */
#define ADAPTER_VERSION "1"
#define ADAPTER_VERSION_KEY "ponder_adapter"
#define ADAPTER_MODEL_KEY "ponder_model"

typedef struct adapter {
    char *name;   /* as it was asked for */
    char *folder; /* absolute */
    size_t rank;
    double scale;
    char *base_name;              /* what it calls its model, or NULL */
    const char *base_fingerprint; /* NULL unless ponder wrote it */
    char *fingerprint;            /* of the adapter itself, once it has passed adapter_check() */
    struct safetensors *files;
} engine_adapter;

/* Reads the settings and the headers. Whatever is more than plain LoRA is refused by name. */
struct adapter *adapter_open(const char *name, const char *folder, ponder_error *err);
void adapter_close(struct adapter *adapter);

/* Fails unless each of its tensors has a place in a model of this shape. */
bool adapter_check(struct adapter *adapter, const struct config *config, ponder_error *err);

/* The name in an adapter of the factor 'A' or 'B' of a model's tensor. */
char *adapter_tensor_name(const char *model_tensor, char factor);

typedef struct {
    float *a, *b;
} adapter_factors;

/* Reads the factors of a model's tensor from a checked adapter. They stay NULL if it has none. */
bool adapter_read(const struct adapter *adapter, const char *model_tensor, adapter_factors *factors,
                  ponder_error *err);
void adapter_factors_clear(adapter_factors *factors);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_adapter, adapter_close)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(adapter_factors, adapter_factors_clear)
