/* A reply of literals, choices and free text, from a server that only completes chats.
 *
 * It is written in rounds. Each asks for as much as it hopes to use, and keeps the completion for
 * as long as that follows the segments: a model that knows the form needs one round. Where it
 * strays, or text is inserted, the next round goes on from what was kept: as a prefill if the
 * server can do that, and otherwise by an instruction. */
#include "model/remote_reply.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "model/remote_form.h"
#include "model/remote_text.h"

/* Room for the markup or the few words that a model may put around a form. */
#define SLACK_TOKENS 16
#define MAX_STOPS 16

struct writer {
    const struct request *request;
    struct reply *reply;
    GString *written;
    size_t next;       /* the segment being written; the number of segments when all is done */
    size_t part_start; /* where its text begins in `written` */
    size_t part_tokens;
    int rounds;
    int misses; /* rounds in which the model passed over the choice that is next */
};

/* One completion, as it is being read. */
struct round {
    size_t end; /* it covers the segments before this one */
    bool instructed;
    bool forced;
    completion result;
    const char *cursor; /* NULL once nothing more of it can be used */
    bool first;         /* no segment has been read from it yet */
};

static const struct segment *next_segment(const struct writer *writer)
{
    const struct request *request = writer->request;
    return writer->next < request->n_segments ? &request->segments[writer->next] : NULL;
}

static struct part *end_part(struct writer *writer)
{
    struct part *part = &writer->reply->parts[writer->next++];
    part->text = g_strdup(writer->written->str + writer->part_start);
    writer->part_start = writer->written->len;
    writer->part_tokens = 0;
    writer->misses = 0;
    return part;
}

static void end_choice(struct writer *writer, size_t choice)
{
    const struct segment *segment = next_segment(writer);
    g_string_append(writer->written, segment->choices[choice]);
    end_part(writer)->choice = choice;
    if (segment->ends_reply && segment->ends_reply[choice])
        writer->next = writer->request->n_segments;
}

/* The text of a literal, or of a choice of one; NULL if the model has a say. */
static const char *fixed_text(const struct segment *segment)
{
    if (segment->kind == SEGMENT_CHOICE)
        return segment->choices[1] ? NULL : segment->choices[0];
    return segment->kind == SEGMENT_LITERAL ? segment->literal : NULL;
}

static void write_fixed(struct writer *writer)
{
    const struct segment *segment = next_segment(writer);
    if (segment->kind == SEGMENT_CHOICE) {
        end_choice(writer, 0);
        return;
    }
    g_string_append(writer->written, segment->literal);
    end_part(writer);
}

/* ---- Reading a completion ---- */

static void read_fixed(struct writer *writer, struct round *round)
{
    const char *text = fixed_text(next_segment(writer));
    if (round->instructed)
        round->cursor = remote_find_loosely(round->cursor, text);
    else if (g_str_has_prefix(round->cursor, text))
        round->cursor += strlen(text);
    else
        round->cursor = remote_skip_loosely(round->cursor, text);
    write_fixed(writer);
}

static void read_choice(struct writer *writer, struct round *round)
{
    size_t choice = 0;
    const char *const *choices = next_segment(writer)->choices;
    round->cursor = remote_skip_choice(round->cursor, choices, round->forced, &choice);
    /* What the cap cut short may be the start of a longer choice. */
    if (round->cursor && !*round->cursor && round->result.cut_off && !round->first)
        round->cursor = NULL;
    else if (round->cursor)
        end_choice(writer, choice);
    else
        writer->misses++;
}

/* The length of `text` up to its first stop. */
static size_t length_to_stop(const char *text, const char *const *stops)
{
    size_t length = strlen(text);
    for (; stops && *stops; stops++) {
        const char *stop = **stops ? strstr(text, *stops) : NULL;
        if (stop)
            length = MIN(length, (size_t)(stop - text));
    }
    return length;
}

/* Appends `length` bytes of the completion, showing them to the caller's function as they grow.
 * Returns false, having appended less, if that inserts what the model did not go on to write. */
static bool append_text(struct writer *writer, struct round *round, size_t length)
{
    const struct request *request = writer->request;
    const char *end = round->cursor + length;
    while (request->insert && round->cursor < end) {
        const char *after = g_utf8_next_char(round->cursor);
        g_string_append_len(writer->written, round->cursor, after - round->cursor);
        round->cursor = after;

        g_autofree char *inserted =
            request->insert(request->insert_data, writer->written->str + writer->part_start);
        if (!inserted)
            continue;
        g_string_append(writer->written, inserted);
        size_t n = strlen(inserted);
        /* A model that wrote 840 has not written 84. */
        if (n > (size_t)(end - after) || !g_str_has_prefix(after, inserted) ||
            (n > 0 && g_ascii_isdigit(after[n - 1]) && g_ascii_isdigit(after[n])))
            return false;
        round->cursor += n;
    }
    g_string_append_len(writer->written, round->cursor, end - round->cursor);
    round->cursor = end;
    return true;
}

/* A new message lacks the space that would have joined it to the text before. */
static void join_new_message(struct writer *writer, struct round *round)
{
    const char *text = round->cursor + strspn(round->cursor, " \n");
    const char *last = writer->written->len ? &writer->written->str[writer->written->len - 1] : " ";
    bool starts_line = *round->cursor == '\n' && writer->written->len > writer->part_start;
    if (starts_line)
        return;
    if (*text && !strchr(".,;:!?)%", *text) && (g_ascii_isalnum(*last) || strchr(".,;:!?=", *last)))
        g_string_append_c(writer->written, ' ');
    round->cursor = text;
}

static void read_text(struct writer *writer, struct round *round)
{
    const struct segment *segment = next_segment(writer);
    if (round->instructed)
        join_new_message(writer, round);
    const char *start = round->cursor;
    size_t length = length_to_stop(start, segment->stops);
    /* A model that spells the next label in its own way may never write the stop. */
    const char *label = writer->next + 1 < round->end ? segment[1].literal : NULL;
    if (round->instructed && label && *label == '\n' && label[strspn(label, "\n")])
        length = MIN(length, remote_length_to_label(start, label));
    bool cut_off = round->result.cut_off && !start[length];

    /* Only the whole completion's tokens are counted, so a part is given its share of them, and
     * the benefit of the doubt if it came to an end. */
    double per_byte = (double)round->result.tokens / (double)MAX(1, strlen(round->result.text));
    double room = (double)(segment->max_tokens - writer->part_tokens);
    if ((double)length * per_byte > (cut_off ? room + 0.5 : room * 1.25 + 2)) {
        length = (size_t)(room / per_byte);
        while (length > 0 && (start[length] & 0xC0) == 0x80)
            length--;
        cut_off = true;
    } else if (cut_off && !round->first) {
        /* It was the round that ran out, and not this segment. */
        g_string_truncate(writer->written, writer->part_start);
        round->cursor = NULL;
        return;
    }

    if (!append_text(writer, round, length)) {
        writer->part_tokens += (size_t)fmax(1, ceil((double)(round->cursor - start) * per_byte));
        round->cursor = NULL;
        if (writer->part_tokens < segment->max_tokens)
            return;
        cut_off = true;
    }
    end_part(writer)->cut_off = cut_off;
    if (cut_off)
        round->cursor = NULL;
}

/* Where the new text begins, after any of the old that the model has repeated. */
static const char *skip_written(const struct writer *writer, const struct round *round)
{
    const char *text = round->result.text;
    const char *written = writer->written->str;
    if (!round->instructed)
        return text + (g_str_has_suffix(written, " ") ? strspn(text, " ") : 0);

    g_autofree char *trimmed = g_strstrip(g_strdup(written));
    const char *last_line = strrchr(trimmed, '\n') ? strrchr(trimmed, '\n') + 1 : trimmed;
    const char *rest = remote_skip_loosely(text, trimmed);
    /* A short line could turn up anywhere by chance. */
    if (!rest && strlen(last_line) >= 4)
        rest = remote_find_loosely(text, last_line);
    return rest ? rest : text;
}

static void read_round(struct writer *writer, struct round *round)
{
    round->cursor = skip_written(writer, round);
    for (round->first = true; round->cursor && writer->next < round->end; round->first = false) {
        const struct segment *segment = next_segment(writer);
        if (fixed_text(segment))
            read_fixed(writer, round);
        else if (!*round->cursor && !round->first && !round->forced)
            return;
        else if (segment->kind == SEGMENT_CHOICE)
            read_choice(writer, round);
        else
            read_text(writer, round);
        round->forced &= segment->kind != SEGMENT_TEXT;
    }
}

/* ---- Asking for one ---- */

/* Where a round should end. Text without a stop ends the model's turn, so nothing follows it. A
 * model that has strayed once is given one free text at a time, which wastes no tokens. */
static size_t plan_end(const struct writer *writer, bool hopeful)
{
    const struct request *request = writer->request;
    size_t end = writer->next + 1;
    for (size_t i = writer->next; i < request->n_segments; i++) {
        const struct segment *segment = &request->segments[i];
        end = fixed_text(segment) ? end : i + 1;
        if (segment->kind == SEGMENT_TEXT && !(hopeful && segment->stops && *segment->stops))
            break;
    }
    return end;
}

static size_t longest_tokens(const char *const *choices)
{
    size_t longest = 0;
    for (; *choices; choices++)
        longest = MAX(longest, strlen(*choices)); /* a token is at least a byte */
    return longest + 1;
}

static size_t plan_tokens(const struct writer *writer, size_t end)
{
    size_t tokens = 0;
    for (size_t i = writer->next; i < end; i++) {
        const struct segment *segment = &writer->request->segments[i];
        if (segment->kind == SEGMENT_TEXT)
            tokens += MIN(segment->max_tokens, G_MAXINT);
        else if (segment->kind == SEGMENT_CHOICE)
            tokens += longest_tokens(segment->choices);
        else
            tokens += remote_estimate_text(segment->literal);
    }
    return tokens - writer->part_tokens;
}

static bool may_hold(const struct segment *segment, const char *stop)
{
    for (const char *const *choice = segment->choices; choice && *choice; choice++)
        if (strchr(*choice, *stop))
            return true;
    return segment->kind == SEGMENT_TEXT || (segment->literal && strchr(segment->literal, *stop));
}

/* The server may act on those stops of the last segment that cannot come sooner. */
static void plan_stops(const struct writer *writer, size_t end, const char *stops[MAX_STOPS + 1])
{
    const struct segment *segments = writer->request->segments;
    size_t n = 0;
    for (const char *const *stop = segments[end - 1].stops; stop && *stop && n < MAX_STOPS;
         stop++) {
        bool safe = **stop;
        for (size_t i = writer->next; safe && i + 1 < end; i++)
            safe = !may_hold(&segments[i], *stop);
        if (safe)
            stops[n++] = *stop;
    }
    stops[n] = NULL;
}

char *remote_prefill(const char *written)
{
    size_t length = strlen(written);
    while (length > 0 && written[length - 1] == ' ')
        length--;
    return length ? g_strndup(written, length) : NULL;
}

static bool ask_natively(struct server *server, const struct writer *writer, struct query query,
                         struct round *round, struct call *call)
{
    const char *written = writer->written->str;
    g_autofree char *prefill = remote_prefill(written);
    const char *held_back = written + (prefill ? strlen(prefill) : 0);
    g_autofree char *pattern =
        round->forced
            ? remote_pattern(server, held_back, next_segment(writer), round->end - writer->next)
            : NULL;
    const char *stops[MAX_STOPS + 1];
    plan_stops(writer, round->end, stops);
    query.prefill = prefill;
    query.pattern = pattern;
    query.stops = stops;
    query.max_tokens += strlen(held_back) * round->forced;
    bool ok = server_complete(server, &query, &round->result, call);
    round->forced &= server_can_force(server);
    return ok;
}

static bool ask_by_instruction(struct server *server, const struct writer *writer,
                               struct query query, struct round *round, struct call *call)
{
    const char *written = writer->written->str;
    size_t n = round->end - writer->next;
    g_auto(instructed) prompt =
        writer->rounds == 0 ? instruct_form(writer->request, written, next_segment(writer), n)
                            : instruct_rest(writer->request, written, next_segment(writer), n);
    query.messages = prompt.messages;
    query.n_messages = prompt.n_messages;
    query.max_tokens += SLACK_TOKENS + (writer->rounds == 0 ? remote_estimate_text(written) : 0);
    return server_complete(server, &query, &round->result, call);
}

bool remote_pick(struct server *server, const struct request *request, const char *written,
                 const char *const *choices, size_t *choice, struct call *call)
{
    /* A model that writes JSON would not start a string with the space that a choice may. */
    g_auto(GStrv) trimmed = g_strdupv((char **)choices);
    for (char **text = trimmed; *text; text++)
        g_strstrip(*text);
    g_auto(instructed) prompt = instruct_choice(request, written, choices, true);
    struct query query = {.messages = prompt.messages,
                          .n_messages = prompt.n_messages,
                          .choices = (const char *const *)trimmed,
                          .max_tokens = longest_tokens(choices) + 2 * SLACK_TOKENS,
                          .temperature = request->labels ? 0 : request->temperature,
                          .top_p = request->top_p,
                          .seed = request->seed};
    g_auto(completion) result = {0};
    if (!server_complete(server, &query, &result, call))
        return false;

    /* The object may never close: some servers let the model run on in white space. */
    const char *value = remote_find_loosely(result.text, "\"choice\":");
    g_autoptr(json_t) string =
        value ? json_loads(value, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    const char *named = json_is_string(string) ? json_string_value(string) : result.text;
    if (!remote_skip_choice(named, query.choices, false, choice) &&
        !remote_closest_choice(named, query.choices, choice))
        *choice = SIZE_MAX;
    return true;
}

static bool pick(struct server *server, struct writer *writer, struct call *call)
{
    const char *const *choices = next_segment(writer)->choices;
    size_t choice = 0;
    if (!remote_pick(server, writer->request, writer->written->str, choices, &choice, call))
        return false;
    if (choice == SIZE_MAX)
        return error_set(&call->error, PONDER_ERROR_MODEL,
                         "%s names none of the choices that it is given, such as \"%s\", and %s "
                         "does not force it to; try a stronger model",
                         server->model, choices[0], server->shown);
    end_choice(writer, choice);
    writer->rounds++;
    return true;
}

static bool write_round(struct server *server, void *data, struct call *call)
{
    struct writer *writer = data;
    const struct request *request = writer->request;
    bool choosing = next_segment(writer)->kind == SEGMENT_CHOICE;
    bool alone = plan_end(writer, true) == writer->next + 1;
    bool plain = writer->written->len == 0 && alone && (!choosing || server_can_force(server));
    bool native = plain;
    if (!plain && !server_can_prefill(server, &native, call))
        return false;

    bool forced = choosing && native && server_can_force(server) && writer->misses < 2;
    if (choosing && !forced && (writer->misses > 0 || (alone && !native)))
        return pick(server, writer, call);

    struct round round = {.end = plan_end(writer, !native || writer->rounds == 0),
                          .instructed = !native,
                          .forced = forced};
    struct query query = {
        .messages = request->messages,
        .n_messages = request->n_messages,
        .max_tokens = plan_tokens(writer, round.end),
        .temperature = request->temperature,
        .top_p = request->top_p,
        .seed =
            writer->rounds ? random_bits(request->seed, (uint64_t)writer->rounds) : request->seed,
    };
    bool ok = native ? ask_natively(server, writer, query, &round, call)
                     : ask_by_instruction(server, writer, query, &round, call);
    if (ok) {
        writer->rounds++;
        read_round(writer, &round);
    }
    completion_clear(&round.result);
    return ok;
}

bool remote_write(struct fleet *fleet, const struct request *request, struct reply *reply,
                  const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(GString) written = g_string_new(NULL);
    struct writer writer = {.request = request, .reply = reply, .written = written};
    for (const struct segment *segment; (segment = next_segment(&writer));) {
        if (fixed_text(segment))
            write_fixed(&writer);
        else if (!fleet_run(fleet, request->affinity, write_round, &writer, &reply->usage, cancel,
                            err))
            return false;
    }
    return true;
}
