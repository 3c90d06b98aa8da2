#include "base/error.h"
#include "model/backend.h"

ponder_model *local_open(const char *folder, const char *name, const ponder_model_options *options,
                         ponder_error *err)
{
    (void)folder, (void)options;
    error_set(err, PONDER_ERROR_MODEL, "%s: the engine is not written yet", name);
    return NULL;
}
