/* From the name of a model to the back end that runs it. */
#include "model/backend.h"

ponder_model_options ponder_model_options_default(void)
{
    return (ponder_model_options){.bits = 8};
}

ponder_model *ponder_model_open(const ponder_model_options *options, ponder_error *err)
{
    const char *name = options->name ? options->name : PONDER_DEFAULT_MODEL;
    return local_open(name, name, options, err);
}
