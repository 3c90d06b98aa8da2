/* The two kinds of encoder that encoder_open() chooses between. */
#pragma once

#include "model/encoder.h"

encoder *encoder_open_local(const ponder_encoder_options *options, const ponder_progress *progress,
                            const ponder_cancel *cancel, ponder_error *err);

encoder *encoder_open_remote(const ponder_encoder_options *options, const ponder_cancel *cancel,
                             ponder_error *err);
