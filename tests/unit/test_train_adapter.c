/* A whole run of training on a tiny model: what it writes, and stopping it. */
#include "support/test.h"

#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cancel.h"
#include "base/random.h"
#include "support/command_json.h"
#include "support/learning.h"
#include "support/tiny_model.h"
#include "teach/train_folder.h"

#define train(folder, data, out, ...)                                                              \
    run_ponder("train", "adapter", data, "-m", folder, "--out", out, "--threads", "1", __VA_ARGS__)

typedef struct {
    char *folder;
    char *out;
    ponder_model_options model;
    ponder_train_options options;
    ponder_train_result result;
    ponder_error err;

    /* Once it hears of this step, it is cancelled; or with no `cancel`, it writes a byte. */
    uint64_t last_step;
    ponder_cancel *cancel;
} run;

static void run_clear(run *it)
{
    g_free(it->folder);
    g_free(it->out);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(run, run_clear)

/* These settings made the fixtures: eight steps, with one dialogue kept back. */
static run run_new(void **state, const char *out)
{
    run it = {tiny_model_make(state, "qwen2"), scratch_path(state, out),
              .options = ponder_train_options_default()};
    it.model = (ponder_model_options){.name = it.folder, .bits = 16, .threads = 1};
    it.options.rank = 1;
    it.options.alpha = 2;
    it.options.epochs = 4;
    it.options.batch = 1;
    it.options.learning_rate = 0.02;
    it.options.validation = 0.3;
    it.options.seed = 1;
    return it;
}

static bool run_go(run *it)
{
    return ponder_train_adapter(&it->model, DIALOGUES, it->out, &it->options, &it->result,
                                &it->err);
}

static void stop_at_step(void *data, const char *task, uint64_t done, uint64_t total,
                         ponder_unit unit)
{
    (void)total, (void)unit;
    run *it = data;
    if (!g_str_has_prefix(task, "Training") || done < it->last_step)
        return;
    it->last_step = UINT64_MAX;
    if (it->cancel)
        ponder_cancel_request(it->cancel);
    else
        assert_int_equal(write(STDOUT_FILENO, "", 1), 1);
}

static void run_until(run *it, uint64_t step)
{
    g_autoptr(ponder_cancel) cancel = ponder_cancel_new();
    run stopped = *it;
    stopped.last_step = step;
    stopped.model.cancel = stopped.cancel = cancel;
    stopped.model.progress = (ponder_progress){stop_at_step, &stopped};
    assert_false(run_go(&stopped));
    assert_int_equal(stopped.err.status, PONDER_ERROR_CANCELLED);
}

static GBytes *contents(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *bytes;
    gsize n;
    return g_file_get_contents(path, &bytes, &n, NULL) ? g_bytes_new_take(bytes, n) : NULL;
}

static void check_same_file(const char *one, const char *other, const char *name)
{
    g_autoptr(GBytes) a = contents(one, name), b = contents(other, name);
    assert_true(a && b && g_bytes_equal(a, b));
}

static void it_learns_its_examples_and_writes_an_adapter(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "llama3"), *out = scratch_path(state, "a/b");
    g_autofree char *data =
        scratch_write(state, "rows.csv", "prompt,completion\nWhere?,In Paris.\nWhen?,At 12.\n");
    g_autoptr(json_t) result = command_json(
        train(folder, data, out, "--epochs", "25", "--learning-rate", "0.005", "--json"));
    assert_int_equal(json_integer_value(json_object_get(result, "steps")), 25);
    assert_true(json_real_value(json_object_get(result, "loss")) < 0.1);
    assert_true(json_is_null(json_object_get(result, "validation_loss")));
    assert_null(contents(out, TRAIN_CHECKPOINT));
    g_autoptr(GBytes) plot = contents(out, TRAIN_PLOT);
    assert_contains(g_bytes_get_data(plot, NULL), "<polyline");

    g_autoptr(ponder_model) model =
        tiny_model_open(folder, &(ponder_model_options){.adapter = out, .bits = 8});
    ponder_chat_options greedy = ponder_chat_options_default();
    greedy.temperature = 0;
    ponder_chat_result *reply =
        ponder_chat(model, &(ponder_message){PONDER_ROLE_USER, "When?"}, 1, &greedy, NULL);
    assert_string_equal(reply->text, "At 12.");
    ponder_chat_result_free(reply);
}

/* The expected values are torch.optim.AdamW's, after clip_grad_norm_(). */
static void adamw_takes_the_steps_of_pytorch(void **state)
{
    (void)state;
    float values[] = {1, -2}, gradients[2], first[2] = {0}, second[2] = {0};
    struct lora lora = {&(struct config){.n_layers = 1}, .per_layer = 2, .n = 2, values, gradients};
    g_autoptr(engine_pool) pool = pool_new(1, NULL);
    const float given[][2] = {{6, 8}, {-0.4F, 0.2F}, {NAN, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(given); i++) {
        memcpy(gradients, given[i], sizeof gradients);
        assert_int_equal(adamw_update(&lora, (struct moments){first, second},
                                      (struct adamw_step){i + 1, 0.1, 0.5, 1, 0.5}, pool),
                         i < 2);
    }
    assert_float_equal(values[0], 0.767478, 1e-5);
    assert_float_equal(values[1], -1.975722, 1e-5);
}

/* Kills it a moment after it has begun a step, so in that step or in saving it. */
static void run_and_kill(run *it, uint64_t step, gulong microseconds)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        it->last_step = step;
        it->model.progress = (ponder_progress){stop_at_step, it};
        _exit(!run_go(it));
    }
    char byte;
    close(ends[1]);
    assert_in_range(read(ends[0], &byte, 1), 0, 1); /* none if the run had finished */
    close(ends[0]);
    g_usleep(microseconds);
    kill(child, SIGKILL);
    assert_int_equal(waitpid(child, NULL, 0), child);
}

static void a_run_that_is_killed_again_and_again_ends_in_the_same_bytes(void **state)
{
    g_auto(run) whole = run_new(state, "whole");
    g_auto(run) killed = run_new(state, "killed");
    whole.model.bits = killed.model.bits = 8;
    whole.options.epochs = killed.options.epochs = 10;
    killed.options.save_seconds = 0;
    assert_ok(run_go(&whole), &whole.err);
    for (uint64_t step = 0; step < 10; step++)
        run_and_kill(&killed, step, random_bits(1, step) % 4000);

    killed.model.threads = 2;
    assert_ok(run_go(&killed), &killed.err);
    assert_true(killed.result.resumed_steps >= 9);
    check_same_file(whole.out, killed.out, ADAPTER_WEIGHTS);
    check_same_file(whole.out, killed.out, TRAIN_PLOT);
}

static void a_cancelled_run_keeps_every_step_and_its_settings(void **state)
{
    g_auto(run) it = run_new(state, "out");
    it.options.seed = 5;
    run_until(&it, 0);
    it.options.seed = 1;
    run_until(&it, 3);

    it.options.batch = 2;
    assert_false(run_go(&it));
    assert_contains(it.err.message, "an unfinished run with another \"batch\" (1)");
    it.options.batch = 1;
    assert_ok(run_go(&it), &it.err);
    assert_int_equal(it.result.resumed_steps, 3);
}

static void a_checkpoint_of_version_1_goes_on_to_the_adapter_of_its_time(void **state)
{
    g_free(train_fixture(state, "checkpoint1"));
    g_free(train_fixture(state, "adapter1"));
    g_auto(run) resumed = run_new(state, "checkpoint1");
    g_auto(run) finished = run_new(state, "adapter1");
    assert_ok(run_go(&resumed), &resumed.err);
    assert_ok(run_go(&finished), &finished.err);
    assert_int_equal(resumed.result.resumed_steps, 3);
    assert_int_equal(finished.result.resumed_steps, 8);
    check_same_file(finished.out, TRAIN_FIXTURES "/adapter1", ADAPTER_WEIGHTS);
    /* Another kernel may have made them. */
    assert_float_equal(resumed.result.loss, finished.result.loss, 0.005);
    assert_float_equal(resumed.result.validation_loss, finished.result.validation_loss, 0.005);
}

static void files_of_another_run_are_left_alone(void **state)
{
    const char *const cases[][3] = {
        {"adapter1", ADAPTER_WEIGHTS, "an adapter with another \"epochs\" (4)"},
        {"peft", ADAPTER_WEIGHTS, "not from this run"},
        {"checkpoint1", TRAIN_CHECKPOINT, "an unfinished run"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_free(train_fixture(state, cases[i][0]));
        g_auto(run) it = run_new(state, cases[i][0]);
        it.options.epochs = 5;
        assert_false(run_go(&it));
        assert_contains(it.err.message, cases[i][2]);
        g_autofree char *original = g_build_filename(TRAIN_FIXTURES, cases[i][0], NULL);
        check_same_file(it.out, original, cases[i][1]);
    }

    g_auto(run) inside = run_new(state, "qwen2");
    assert_false(run_go(&inside));
    assert_contains(inside.err.message, "already has a config.json");
}

static void files_of_a_newer_version_are_refused_untouched(void **state)
{
    const char *const cases[][4] = {
        {"checkpoint1", TRAIN_CHECKPOINT, "ponder_checkpoint\":\"1", "ponder_checkpoint\":\"2"},
        {"adapter1", ADAPTER_WEIGHTS, "ponder_adapter\":\"1", "ponder_adapter\":\"2"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_free(train_fixture(state, cases[i][0]));
        g_auto(run) it = run_new(state, cases[i][0]);
        patch_file(it.out, cases[i][1], cases[i][2], cases[i][3]);
        g_autoptr(GBytes) before = contents(it.out, cases[i][1]);
        assert_false(run_go(&it));
        assert_contains(it.err.message, "a newer ponder");
        g_autoptr(GBytes) after = contents(it.out, cases[i][1]);
        assert_true(after && g_bytes_equal(before, after));
        assert_null(contents(it.out, TRAIN_PLOT));
    }
}

static void one_process_trains_in_a_folder_at_a_time(void **state)
{
    g_auto(run) it = run_new(state, "out");
    g_autoptr(json_t) settings = json_object();
    g_autoptr(train_folder) held = train_folder_open(it.out, settings, NULL);
    assert_non_null(held);
    assert_false(run_go(&it));
    assert_contains(it.err.message, "another process is training");
}

static void a_full_disk_keeps_the_last_checkpoint(void **state)
{
    g_auto(run) it = run_new(state, "out");
    run_until(&it, 3);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, usual.rlim_max});
    bool ok = run_go(&it);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(ok);
    assert_int_equal(it.err.status, PONDER_ERROR_STORE);
    assert_ok(run_go(&it), &it.err);
    assert_int_equal(it.result.resumed_steps, 3);
}

static void a_run_can_go_on_from_an_adapter(void **state)
{
    g_auto(run) fresh = run_new(state, "fresh");
    g_auto(run) further = run_new(state, "further");
    assert_ok(run_go(&fresh), &fresh.err);
    further.model.adapter = fresh.out;
    further.options.rank = 16;
    assert_ok(run_go(&further), &further.err);
    assert_true(further.result.validation_loss_before == fresh.result.validation_loss);
    assert_true(further.result.loss < fresh.result.loss);
}

static void a_long_example_is_refused_or_left_out_and_counted(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2"), *out = scratch_path(state, "out");
    g_auto(command_result) refused = train(folder, DIALOGUES, out, "--max-tokens", "180");
    assert_refused(&refused, 2, "line 3: the example has at least");
    g_auto(command_result) skipped =
        train(folder, DIALOGUES, out, "--max-tokens", "180", "--skip-long");
    assert_int_equal(skipped.status, 0);
    assert_contains(skipped.out, "1 too long, the first on line 3");
}

static void bad_flags_are_named(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2"), *out = scratch_path(state, "out");
    const char *const flags[] = {"--rank=0",  "--alpha=-1",     "--epochs=0",        "--batch=0",
                                 "--clip=-1", "--validation=1", "--learning-rate=0", "--bits=4"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        g_auto(command_result) result = train(folder, DIALOGUES, out, flags[i]);
        g_autofree char *name = g_strndup(flags[i], strcspn(flags[i], "="));
        assert_refused(&result, 2, name);
    }
    g_auto(command_result) both = train(folder, DIALOGUES, out, "--adapter=a", "--rank=4");
    assert_refused(&both, 2, "keeps its rank");
    g_auto(command_result) nowhere = run_ponder("train", "adapter", DIALOGUES);
    assert_refused(&nowhere, 2, "--out");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(it_learns_its_examples_and_writes_an_adapter),
        cmocka_unit_test(adamw_takes_the_steps_of_pytorch),
        scratch_test(a_run_that_is_killed_again_and_again_ends_in_the_same_bytes),
        scratch_test(a_cancelled_run_keeps_every_step_and_its_settings),
        scratch_test(a_checkpoint_of_version_1_goes_on_to_the_adapter_of_its_time),
        scratch_test(files_of_another_run_are_left_alone),
        scratch_test(files_of_a_newer_version_are_refused_untouched),
        scratch_test(one_process_trains_in_a_folder_at_a_time),
        scratch_test(a_full_disk_keeps_the_last_checkpoint),
        scratch_test(a_run_can_go_on_from_an_adapter),
        scratch_test(a_long_example_is_refused_or_left_out_and_counted),
        scratch_test(bad_flags_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
