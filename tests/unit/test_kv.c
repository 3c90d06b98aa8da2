/* The prefix tree of pages, in memory and on disk. In place of keys and values, a page holds for
 * each of its tokens a hash of the text up to it. */
#include "support/test.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"
#include "engine/cache_file.h"
#include "engine/kv_disk.h"

#define PAGE_BYTES (PAGE_TOKENS * sizeof(uint16_t))
#define LONGEST (5 * PAGE_TOKENS)

static uint16_t *slot(const struct kv_sequence *sequence, size_t position)
{
    return &sequence->memory[position / PAGE_TOKENS][position % PAGE_TOKENS];
}

/* Checks what the sequence holds, and writes the rest of `n` tokens if there is room. */
static bool extend(struct kv_cache *cache, struct kv_sequence *sequence, const int32_t *tokens,
                   size_t n)
{
    bool fits = kv_reserve(cache, sequence, n);
    uint64_t hash = 0;
    for (size_t i = 0; i < (fits ? n : sequence->length); i++) {
        hash = random_bits(hash, tokens[i]);
        if (i >= sequence->length)
            *slot(sequence, i) = (uint16_t)hash;
        assert_int_equal(*slot(sequence, i), (uint16_t)hash);
    }
    if (fits)
        kv_commit(cache, sequence, tokens + sequence->length, n - sequence->length);
    return fits;
}

static void branches_share_full_pages_and_copy_one(void **state)
{
    (void)state;
    g_autoptr(engine_kv_cache) cache = kv_cache_new(PAGE_BYTES, 8, NULL);
    const int32_t tokens[LONGEST] = {1};
    struct kv_sequence trunk = {0}, branch = {0};
    assert_true(extend(cache, &trunk, tokens, 2 * PAGE_TOKENS + 5));
    assert_int_equal(kv_pages_needed(cache, tokens, 2 * PAGE_TOKENS + 6), 1);

    kv_attach(cache, &branch, tokens, LONGEST);
    assert_int_equal(branch.length, trunk.length);
    assert_ptr_equal(branch.memory[1], trunk.memory[1]);
    assert_ptr_not_equal(branch.memory[2], trunk.memory[2]);
    assert_int_equal(kv_pages_left(cache), 4);
    kv_release(cache, &trunk);
    kv_release(cache, &branch);
    assert_int_equal(kv_known(cache, tokens, LONGEST), 2 * PAGE_TOKENS + 5);
}

static void eviction_takes_the_oldest_leaf(void **state)
{
    (void)state;
    g_autoptr(engine_kv_cache) cache = kv_cache_new(PAGE_BYTES, 4, NULL);
    const int32_t texts[3][LONGEST] = {{1}, {2}, {3}};
    for (size_t i = 0; i < 3; i++) {
        struct kv_sequence sequence = {0};
        assert_true(extend(cache, &sequence, texts[i], i < 2 ? 2 * PAGE_TOKENS : 1));
        kv_release(cache, &sequence);
    }
    assert_int_equal(kv_known(cache, texts[0], LONGEST), PAGE_TOKENS);
    assert_int_equal(kv_known(cache, texts[1], LONGEST), 2 * PAGE_TOKENS);
}

static void random_use_never_gives_a_sequence_anothers_values(void **state)
{
    (void)state;
    enum { N_PAGES = 12, N_USERS = 5 };
    g_autoptr(engine_kv_cache) cache = kv_cache_new(PAGE_BYTES, N_PAGES, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct kv_sequence sequences[N_USERS] = {0};
    int32_t texts[N_USERS][LONGEST] = {0};
    size_t reused = 0;
    for (int round = 0; round < 20000; round++) {
        int user = g_rand_int_range(random, 0, N_USERS);
        struct kv_sequence *sequence = &sequences[user];
        if (g_rand_int_range(random, 0, 3) == 0) {
            kv_release(cache, sequence);
            memmove(texts[user], texts[g_rand_int_range(random, 0, N_USERS)], sizeof texts[0]);
            texts[user][g_rand_int_range(random, 0, LONGEST)] ^= 1;
            kv_attach(cache, sequence, texts[user], g_rand_int_range(random, 0, LONGEST));
            reused += sequence->length;
        }
        size_t longer = sequence->length + g_rand_int_range(random, 0, 40);
        extend(cache, sequence, texts[user], MIN(longer, LONGEST));
    }
    for (int user = 0; user < N_USERS; user++)
        kv_release(cache, &sequences[user]);
    assert_int_equal(kv_pages_left(cache), N_PAGES);
    assert_true(reused > 100000);
}

/* In a new cache each time, as in a new process. */
static bool load_or_save(const struct kv_disk *disk, int32_t first_token)
{
    g_autoptr(engine_kv_cache) cache = kv_cache_new(PAGE_BYTES, 8, NULL);
    const int32_t tokens[LONGEST] = {first_token};
    struct kv_sequence sequence = {0};
    assert_true(extend(cache, &sequence, tokens, 3));
    bool loaded = kv_disk_load(disk, cache, &sequence, tokens, 2 * PAGE_TOKENS);
    assert_int_equal(sequence.length, loaded ? 2 * PAGE_TOKENS : 3);
    assert_true(extend(cache, &sequence, tokens, LONGEST));
    kv_disk_save(disk, &sequence, tokens, 2 * PAGE_TOKENS);
    kv_release(cache, &sequence);
    return loaded;
}

static void saved_pages_return_only_for_their_model_and_tokens(void **state)
{
    g_setenv("XDG_CACHE_HOME", *state, TRUE);
    const struct kv_disk disk = {"a", PAGE_BYTES, 1 << 20}, other = {"b", PAGE_BYTES, 1 << 20};
    assert_false(load_or_save(&disk, 1));
    assert_true(load_or_save(&disk, 1));
    assert_false(load_or_save(&disk, 2));
    assert_false(load_or_save(&other, 1));
}

static void disk_keeps_to_its_limit_by_dropping_the_oldest(void **state)
{
    g_setenv("XDG_CACHE_HOME", *state, TRUE);
    const struct kv_disk disk = {"a", PAGE_BYTES, 2 * (CACHE_HEADER_BYTES + 2 * PAGE_BYTES)};
    assert_false(load_or_save(&disk, 1));
    g_autofree char *folder = cache_folder("prefixes");
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autofree char *oldest = g_build_filename(folder, g_dir_read_name(listing), NULL);
    assert_int_equal(utimensat(AT_FDCWD, oldest, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);

    assert_false(load_or_save(&disk, 2));
    assert_false(load_or_save(&disk, 3));
    assert_int_equal(access(oldest, F_OK), -1);
    assert_true(load_or_save(&disk, 2));
    assert_true(load_or_save(&disk, 3));
}

static void unwritable_disk_is_done_without(void **state)
{
    g_autofree char *not_a_folder = scratch_write(state, "file", "");
    g_setenv("XDG_CACHE_HOME", not_a_folder, TRUE);
    const struct kv_disk disk = {"a", PAGE_BYTES, 1 << 20};
    assert_false(load_or_save(&disk, 1));
    assert_false(load_or_save(&disk, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(branches_share_full_pages_and_copy_one),
        cmocka_unit_test(eviction_takes_the_oldest_leaf),
        cmocka_unit_test(random_use_never_gives_a_sequence_anothers_values),
        scratch_test(saved_pages_return_only_for_their_model_and_tokens),
        scratch_test(disk_keeps_to_its_limit_by_dropping_the_oldest),
        scratch_test(unwritable_disk_is_done_without),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
