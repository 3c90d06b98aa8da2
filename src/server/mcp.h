/* The Model Context Protocol over a pair of file descriptors. */
#pragma once

#include "server/service.h"

struct mcp_options {
    struct service service; /* with no model; with no source, ask and search are left out */

    /* The model opens when a tool first needs it: a client would not wait out a download for its
     * greeting. The server closes it. */
    ponder_model *(*open_model)(void *data, const ponder_cancel *cancel, ponder_error *err);
    void *data;
};

/* Serves until the input ends or `cancel` fires. */
void mcp_serve(const struct mcp_options *options, int input, int output,
               const ponder_cancel *cancel);
