#include "platform/map.h"
#include "platform/pages.h"
#include "platform/text.h"
#include "suites.h"

START_TEST(text_is_cut_at_its_capacity)
{
    char buffer[8];
    struct text text = TEXT_IN(buffer);

    text_add_escaped(&text, "a\n", 2);
    text_add_number(&text, 12345);
    ck_assert_str_eq(buffer, "a\\x0a12");
}
END_TEST

START_TEST(a_map_keeps_its_entries_as_it_grows)
{
    struct map map = {0};

    for (uint64_t key = 0; key < 5000; key++)
        map_put(&map, key << 12, key + 1);
    for (uint64_t key = 0; key < 5000; key++)
        ck_assert_uint_eq(map_get(&map, key << 12), key + 1);
    ck_assert_uint_eq(map_get(&map, 1), 0);
}
END_TEST

/* Plans name sites by these hashes. The first value is SplitMix64's first output from seed 0. */
START_TEST(the_hashes_never_change)
{
    ck_assert_uint_eq(hash_number(0, 0), 0xe220a8397b1dcdaf);
    ck_assert_uint_eq(hash_string(5, "12345678ab"),
                      hash_number(hash_number(5, 0x3837363534333231), 0x6261));
}
END_TEST

static void add_size(uintptr_t start, uintptr_t end, void *sum)
{
    *(size_t *)sum += end - start;
}

static size_t listed_bytes(void)
{
    size_t sum = 0;

    pages_each(add_size, &sum);
    return sum;
}

START_TEST(every_live_mapping_is_listed)
{
    void *mappings[200];

    for (int i = 0; i < 200; i++)
        mappings[i] = pages_map(5000);

    size_t with_all = listed_bytes();
    for (int i = 0; i < 200; i++)
        pages_unmap(mappings[i], 5000);
    ck_assert_uint_eq(with_all - listed_bytes(), 200 * 8192);
}
END_TEST

TCase *platform_tests(void)
{
    TCase *tests = tcase_create("platform");

    tcase_add_test(tests, text_is_cut_at_its_capacity);
    tcase_add_test(tests, a_map_keeps_its_entries_as_it_grows);
    tcase_add_test(tests, the_hashes_never_change);
    tcase_add_test(tests, every_live_mapping_is_listed);
    return tests;
}
