#include "support/learning.h"

#include "support/test.h"

#include "base/random.h"

#define RANK 5 /* uneven, to reach the kernels' edges */

learning learning_read(const ponder_model_options *model, const char *data)
{
    ponder_error err;
    const ponder_train_options options = ponder_train_options_default();
    learning it = {.files = local_files_open(model, &err)};
    assert_ok(it.files, &err);
    it.data = sft_read(data, it.files, &options, model, &err);
    assert_ok(it.data, &err);
    return it;
}

void learning_start(learning *it, const ponder_model_options *model, size_t tape_bytes)
{
    ponder_error err;
    const struct adapter *start = it->files->adapter;
    it->lora =
        lora_new(&it->files->config, start ? start->rank : RANK, start ? start->scale : 2, 0);
    for (size_t i = 0; i < it->lora->n; i++)
        it->lora->values[i] += (float)(0.1 * random_uniform(1, i) - 0.05);
    assert_ok(!start || lora_load(it->lora, start, &err), &err);

    it->pool = pool_new(model->threads, &err);
    assert_ok(it->pool && local_files_fetch_weights(it->files, &err), &err);
    it->learner = learner_open(hub_folder(it->files->repo), it->lora, it->pool,
                               (struct learner_limits){it->data->longest, tape_bytes}, model, &err);
    assert_ok(it->learner, &err);
}

struct tally learning_run(learning *it, size_t first, size_t n, bool wants_gradients)
{
    const struct lesson lesson = {&g_array_index(it->data->examples, struct example, first), n,
                                  .wants_gradients = wants_gradients};
    struct tally tally;
    assert_true(learner_run(it->learner, &lesson, &tally, NULL));
    return tally;
}

void learning_clear(learning *it)
{
    learner_close(it->learner);
    lora_free(it->lora);
    pool_free(it->pool);
    sft_free(it->data);
    local_files_close(it->files);
}

char *train_fixture(void **state, const char *name)
{
    g_autofree char *source = g_build_filename(TRAIN_FIXTURES, name, NULL);
    char *folder = scratch_path(state, name);
    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
    g_autoptr(GDir) listing = g_dir_open(source, 0, NULL);
    for (const char *file; (file = g_dir_read_name(listing));) {
        g_autofree char *from = g_build_filename(source, file, NULL), *bytes = NULL;
        g_autofree char *to = g_build_filename(folder, file, NULL);
        gsize n;
        assert_true(g_file_get_contents(from, &bytes, &n, NULL) &&
                    g_file_set_contents(to, bytes, (gssize)n, NULL));
    }
    return folder;
}

void patch_file(const char *folder, const char *name, const char *from, const char *to)
{
    g_autofree char *path = g_build_filename(folder, name, NULL), *bytes = NULL;
    gsize n;
    assert_true(g_file_get_contents(path, &bytes, &n, NULL));
    char *found = memmem(bytes, n, from, strlen(from));
    assert_non_null(found);
    for (; *to; to++)
        *found++ = *to;
    assert_true(g_file_set_contents(path, bytes, (gssize)n, NULL));
}
