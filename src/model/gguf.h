/* A llama-server of our own, on loopback, for a GGUF file. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "ponder.h"

typedef struct {
    char *url;
    char *api_key;  /* made up for this run, to keep out other users and web pages */
    char *identity; /* of the file */
    GPid pid;
    int lifeline; /* the server is killed when this closes, however our process ends */
    FILE *log;
} gguf_server;

/* Whether `name` is meant as a GGUF file: by its ending, or by how the file starts. */
bool gguf_is_file(const char *name);

/* Starts the llama-server on PATH for `options->name`, and waits until the model is loaded. */
gguf_server *gguf_start(const ponder_model_options *options, ponder_error *err);
void gguf_stop(gguf_server *server);
