/* The general helpers. */
#include "base/cpu_set.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/numbering.h"
#include "base/text.h"
#include "support/test.h"

static void map_agrees_with_an_array(void **state)
{
    enum {
        KEYS = 500
    };
    uint64_t expected[KEYS] = {0};
    struct map map = {0};
    size_t seen = 0;

    (void)state;
    for (uint64_t step = 1; step < 50000; step++) {
        uint64_t key = hash_mix(step) % KEYS;

        expected[key] = hash_pair(step, 1) % 3 ? step : 0;
        if (expected[key])
            map_insert(&map, key)->value = step;
        else
            map_remove(&map, key);
        key = hash_pair(step, 2) % KEYS;
        assert_int_equal(map_get(&map, key), expected[key]);
    }
    map_each (entry, &map) {
        assert_int_equal(entry->value, expected[entry->key]);
        seen++;
    }
    assert_int_equal(seen, map.count);
    map_fini(&map);
}

static void keys_are_numbered_in_the_order_they_come(void **state)
{
    struct numbering numbering = {0};

    (void)state;
    for (uint64_t key = 0; key < 100000; key++) {
        assert_int_equal(numbering_find(&numbering, key << 32), 0);
        assert_int_equal(numbering_claim(&numbering, key << 32), key + 1);
        assert_int_equal(numbering_claim(&numbering, key / 2 << 32), key / 2 + 1);
    }
    numbering_fini(&numbering);
}

static void cpu_lists_round_trip(void **state)
{
    static const char *const good[] = {"0", "0,2-3", "63-64,127", "1-8191"};
    static const char *const bad[] = {"", "1,", "3-2", "-1", "8192", "1 2", "a", "1-"};
    struct cpu_set set;

    (void)state;
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        assert_true(cpu_set_parse(&set, good[i]));

        char *list = cpu_set_format(&set);

        assert_string_equal(list, good[i]);
        free(list);
    }
    assert_int_equal(cpu_set_count(&set), 8191);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_false(cpu_set_parse(&set, bad[i]));
}

static void text_loses_only_what_could_harm(void **state)
{
    static const char *const cases[][2] = {
        {"plain <text>", "plain <text>"},
        {"\x1b[31mred\r\n", "?[31mred??"},
        {"a\x9bz", "a?z"},
        {"a\xc2\x9bz", "a?z"},
        {"\xe6\x97\xa5\xe6\x9c", "\xe6\x97\xa5??"},
        {"a\xe2\x80\xa8z", "a?z"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char *clean = text_clean(cases[i][0]);

        assert_string_equal(clean, cases[i][1]);
        free(clean);
    }
}

TEST_MAIN(cmocka_unit_test(keys_are_numbered_in_the_order_they_come),
          cmocka_unit_test(map_agrees_with_an_array), cmocka_unit_test(cpu_lists_round_trip),
          cmocka_unit_test(text_loses_only_what_could_harm))
