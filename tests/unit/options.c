#include "core/options.h"
#include "core/quantity.h"
#include "suites.h"

#include <string.h>

static char message[512];

static bool reads(const char *entry)
{
    static const char *const collectors[] = {"auto", "none", NULL};
    struct text error = TEXT_IN(message);

    options_name_collectors(collectors);
    return options_read((char *[]){"STRESS_FACTORY=?", (char *)entry, NULL}, &error);
}

#define FACTOR(typed, number) "STRESS_FACTOR=" typed, &options.factor, number

static const struct {
    const char *entry;
    const union option_value *value;
    uint64_t number;
} accepted[] = {
    {FACTOR("4096", 4096)},
    {FACTOR("0x1000", 4096)},
    {FACTOR("0X1b", 27)},
    {FACTOR("4k", 4096)},
    {FACTOR("4K", 4096)},
    {FACTOR("4KB", 4096)},
    {FACTOR("4KiB", 4096)},
    {FACTOR(" 4 kib\r", 4096)},
    {FACTOR("4096 bytes", 4096)},
    {FACTOR("1.5M", 1572864)},
    {FACTOR("0.1k", 102)},
    {FACTOR(".5G", 1 << 29)},
    {FACTOR("1_000_000", 1000000)},
    {FACTOR("010", 10)},
    {FACTOR("", 0)},
    {FACTOR(" \r", 0)},
    {FACTOR("0", 0)},
    {FACTOR("8E", SIZE_LIMIT)},
    {FACTOR("9223372036854775808", SIZE_LIMIT)},
    {"STRESS_UNTIL=", &options.until, UINT64_MAX},
    {"STRESS_UNTIL=0", &options.until, 0},
    {"STRESS_SEED=18446744073709551615", &options.seed, UINT64_MAX},
    {"STRESS_SEED=", &options.seed, 1},
    {"STRESS_CHANCE=0.25", &options.chance, FRACTION_ONE / 4},
    {"STRESS_CHANCE=12.5 %", &options.chance, FRACTION_ONE / 8},
    {"STRESS_CHANCE=100%", &options.chance, FRACTION_ONE},
    {"STRESS_PER_SITE=Off", &options.per_site, 0},
    {"STRESS_COLLECTOR= None\r", &options.collector, 1},
    {"STRESS_KIND=COMPACT", &options.kind, KIND_COMPACT},
};

START_TEST(a_value_is_read_as_it_was_meant)
{
    ck_assert_msg(reads(accepted[_i].entry), "%s", message);
    ck_assert_uint_eq(accepted[_i].value->number, accepted[_i].number);
}
END_TEST

static const char *const refused[] = {
    "STRESS_FACTOR=-1",
    "STRESS_FACTOR=4x",
    "STRESS_FACTOR=1,5",
    "STRESS_FACTOR=1.5",
    "STRESS_FACTOR=4.000",
    "STRESS_FACTOR=0.0001k",
    "STRESS_FACTOR=1e3",
    "STRESS_FACTOR=4 096",
    "STRESS_FACTOR=4kk",
    "STRESS_FACTOR=4ib",
    "STRESS_FACTOR=k",
    "STRESS_FACTOR=0x",
    "STRESS_FACTOR=1_",
    "STRESS_FACTOR=9223372036854775809",
    "STRESS_FACTOR=18446744073709551617",
    "STRESS_FACTOR=16E",
    "STRESS_CHANCE=1.01",
    "STRESS_CHANCE=0,1",
    "STRESS_SEED=1k",
    "STRESS_DEPTH=0",
    "STRESS_DEPTH=65",
    "STRESS_KIND=maj",
    "STRESS_SITES=12,xyz",
    "STRESS_SITES=11112222333344445",
    "STRESS_SITES=@/",
    "STRESS_CALLBACK=:symbol",
};

START_TEST(anything_else_is_refused_by_name_and_value)
{
    const char *value = strchr(refused[_i], '=') + 1;

    ck_assert_msg(!reads(refused[_i]), "%s", refused[_i]);
    ck_assert_mem_eq(message, refused[_i], (size_t)(value - refused[_i]));
    ck_assert_ptr_nonnull(strstr(message, value));
}
END_TEST

START_TEST(text_outlives_the_environment)
{
    char entry[] = "STRESS_IN= oj.so \r";

    ck_assert(reads(entry));
    memset(entry, 0, sizeof entry);
    ck_assert_str_eq(options.in.text, "oj.so");
}
END_TEST

TCase *option_tests(void)
{
    TCase *tests = tcase_create("options");

    tcase_add_loop_test(tests, a_value_is_read_as_it_was_meant, 0, COUNT_OF(accepted));
    tcase_add_loop_test(tests, anything_else_is_refused_by_name_and_value, 0, COUNT_OF(refused));
    tcase_add_test(tests, text_outlives_the_environment);
    return tests;
}
