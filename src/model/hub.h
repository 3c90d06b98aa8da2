/* Finding a model's files: in a folder, or by name in Hugging Face's own cache, downloading what is
 * missing. What the cache already holds is used with no network request. */
#pragma once

#include <glib.h>

#include "ponder.h"

typedef struct hub_repo hub_repo;

/* `name` is a folder, `owner/name`, or `owner/name@revision`, which follows a branch or tag to its
 * newest commit. Nothing is fetched yet. `progress` and `cancel` may be NULL, and must outlive the
 * repository. */
hub_repo *hub_open(const char *name, const ponder_progress *progress, const ponder_cancel *cancel,
                   ponder_error *err);
void hub_close(hub_repo *repo);

enum hub_need { HUB_REQUIRED, HUB_OPTIONAL };

/* Sees that `file`, such as "1_Pooling/config.json", is in hub_folder(). An optional file that the
 * model lacks is no error: look whether it is there. All files come from one commit. */
bool hub_fetch(hub_repo *repo, const char *file, enum hub_need need, ponder_error *err);

/* Fetches model.safetensors, or else model.safetensors.index.json and each shard that it names. */
bool hub_fetch_weights(hub_repo *repo, ponder_error *err);

/* Where the files are. It is known once a required file has been fetched. */
const char *hub_folder(const hub_repo *repo);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(hub_repo, hub_close)
