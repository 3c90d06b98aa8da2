/* Shows the insides of training to the scripts that compare it with PEFT. It prints JSON.
 *
 *     train_probe plan MODEL DATA BATCH                the steps of one epoch with no validation
 *     train_probe gradients MODEL DATA ADAPTER BITS OUT    the mean loss; OUT gets its gradients
 *     train_probe write MODEL ADAPTER BITS TEXT...     the greedy reply to each text */
#include "support/test.h"

#include <stdio.h>

#include "support/learning.h"
#include "support/tiny_model.h"
#include "teach/train_plan.h"

#define REPLY_TOKENS 32

static int number(const char *text)
{
    return (int)g_ascii_strtoll(text, NULL, 10);
}

static json_t *example_json(struct example example)
{
    json_t *ids = json_array();
    for (size_t i = 0; i < example.n; i++)
        json_array_append_new(ids, json_integer(example.tokens[i]));
    return json_pack("{so si}", "ids", ids, "n_prompt", (int)example.n_prompt);
}

static json_t *list_steps(const ponder_model_options *model, const char *data, int batch)
{
    g_auto(learning) it = learning_read(model, data);
    ponder_train_options options = ponder_train_options_default();
    options.batch = batch;
    options.validation = 0;
    g_auto(train_plan) plan = train_plan_new(it.data, &options);
    json_t *steps = json_array();
    for (size_t step = 0; step < plan.steps; step++) {
        g_autoptr(GArray) examples = train_plan_batch(&plan, step);
        json_t *list = json_array();
        for (guint i = 0; i < examples->len; i++)
            json_array_append_new(list, example_json(g_array_index(examples, struct example, i)));
        json_array_append_new(
            steps, json_pack("{sf so}", "rate", train_plan_rate(&plan, step), "examples", list));
    }
    return steps;
}

static json_t *save_gradients(const ponder_model_options *model, const char *data, const char *out)
{
    g_auto(learning) it = learning_read(model, data);
    learning_start(&it, model, (size_t)1 << 30);
    struct tally tally = learning_run(&it, 0, it.data->examples->len, true);
    for (size_t i = 0; i < it.lora->n; i++)
        it.lora->gradients[i] /= (float)tally.n_targets;
    g_autoptr(json_t) metadata = json_object();
    ponder_error err;
    assert_ok(lora_save(it.lora, it.lora->gradients, out, metadata, &err), &err);
    return json_real(tally.loss / (double)tally.n_targets);
}

static json_t *write_replies(const ponder_model_options *options, char **texts)
{
    g_autoptr(ponder_model) model = tiny_model_open(options->name, options);
    ponder_chat_options greedy = ponder_chat_options_default();
    greedy.temperature = 0;
    greedy.max_tokens = REPLY_TOKENS;
    json_t *replies = json_array();
    for (; *texts; texts++) {
        ponder_error err;
        ponder_chat_result *reply =
            ponder_chat(model, &(ponder_message){PONDER_ROLE_USER, *texts}, 1, &greedy, &err);
        assert_ok(reply, &err);
        json_array_append_new(replies, json_string(reply->text));
        ponder_chat_result_free(reply);
    }
    return replies;
}

int main(int argc, char **argv)
{
    ponder_model_options model = {.name = argc > 2 ? argv[2] : NULL, .threads = 1};
    g_autoptr(json_t) result = NULL;
    if (argc == 5 && strcmp(argv[1], "plan") == 0) {
        result = list_steps(&model, argv[3], number(argv[4]));
    } else if (argc == 7 && strcmp(argv[1], "gradients") == 0) {
        model.adapter = argv[4];
        model.bits = number(argv[5]);
        result = save_gradients(&model, argv[3], argv[6]);
    } else if (argc > 5 && strcmp(argv[1], "write") == 0) {
        model.adapter = argv[3];
        model.bits = number(argv[4]);
        result = write_replies(&model, argv + 5);
    } else {
        fputs("usage: see the top of bench/train_probe.c\n", stderr);
        return 1;
    }
    return json_dumpf(result, stdout, JSON_ENCODE_ANY) != 0;
}
