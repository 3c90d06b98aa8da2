#include "support/test.h"

#include "support/conformance.h"

int main(void)
{
    ponder_model_options options = ponder_model_options_default();
    options.name = SMALL_MODEL;
    return conformance_run("the engine", &options) != 0;
}
