/* One request and one response, with no redirect and no retry. Only http.c uses it. */
#pragma once

#include "base/http.h"

enum transfer_result {
    TRANSFER_DONE,
    TRANSFER_TRY_AGAIN, /* it failed in a way that may pass, and no sink has seen any of it */
    TRANSFER_FAILED,
};

enum transfer_result http_transfer(http_client *client, const struct http_request *request,
                                   http_response *response, const ponder_cancel *cancel,
                                   ponder_error *err);
