/* A POST and its answer, apart from the connection that they travel on. */
#pragma once

#include "server/gate.h"
#include "server/order.h"
#include "server/refusal.h"
#include "server/stream.h"

#define MODEL_SOLVE "ponder-solve"
#define MODEL_ASK "ponder-ask"

struct exchange;

/* How one API spells an order and its outcome. */
struct dialect {
    /* Fills the order from the request, or else the refusal. */
    bool (*read)(struct exchange *exchange);

    /* As in struct observer, with the exchange as `data`. `text` is called only when streaming. */
    void (*step)(void *data, const ponder_trace *trace, size_t step);
    void (*thought)(void *data, const char *line);
    void (*text)(void *data, const char *piece);

    json_t *(*whole)(struct exchange *exchange);            /* the answer, when not streaming */
    void (*finish)(struct exchange *exchange);              /* the last events of a stream */
    void (*fail)(struct exchange *exchange, json_t *error); /* the same; takes over `error` */
};

extern const struct dialect NATIVE, CHAT_COMPLETIONS, RESPONSES;

struct exchange {
    const struct service *service;
    const struct dialect *dialect;
    json_t *request;
    struct order order;
    struct ticket ticket;
    struct stream *stream; /* NULL unless the client asked for one */
    struct outcome outcome;
    struct refusal refusal;
    size_t n_events;

    /* In OpenAI's dialects. */
    const char *model;
    char *id;
    gint64 created;
    GString *thoughts;
    bool include_usage;
    bool text_begun;
};

/* `kind` is what the path asks for. In OpenAI's dialects ORDER_PLAIN leaves it to "model". */
struct exchange *exchange_new(const struct service *service, const struct dialect *dialect,
                              enum order_kind kind);
void exchange_free(struct exchange *exchange);

/* Reads the body and takes a place at the gate, or else fills the refusal. */
bool exchange_accept(struct exchange *exchange, const char *body, size_t size, struct gate *gate);

/* Does the order, and writes and closes the stream if there is one. On failure it fills the
 * refusal, which is still to be sent unless the stream has begun. */
bool exchange_run(struct exchange *exchange, const ponder_cancel *cancel);

/* For a dialect's read(): opens the stream if the request has "stream": true. */
bool exchange_read_stream(struct exchange *exchange);

/* The body of /api/info and of /v1/models. */
json_t *native_info(const struct service *service);
json_t *openai_models(const struct service *service, enum order_kind kind);
