/* Mappings replace what they overlap, and unknown addresses are one frame. */
#include "base/clock.h"
#include "base/hash.h"
#include "support/mapped.h"
#include "support/test.h"

#define PAGE UINT64_C(4096)
#define PAGES 64

static void map_pages(struct maps *maps, uint64_t first, uint64_t count, const char *path,
                      uint64_t file_page)
{
    maps_map_at(maps,
                &(struct record_mmap){.start = first * PAGE,
                                      .length = count * PAGE,
                                      .file_offset = file_page * PAGE,
                                      .is_executable = true,
                                      .path = path},
                0);
}

static void random_mappings_agree_with_a_table_of_pages(void **state)
{
    static const char *const paths[] = {"/none/a", "/none/b", "//anon"};
    struct maps *maps = &((struct mapped *)*state)->maps;
    struct {
        const char *path;
        uint64_t offset;
    } pages[2 * PAGES] = {0};

    for (uint64_t round = 0; round < 2000; round++) {
        uint64_t first = hash_pair(round, 0) % PAGES;
        uint64_t count = 1 + hash_pair(round, 1) % (round % 7 ? 4 : PAGES);
        uint64_t which = hash_pair(round, 2) % LENGTH(paths);
        uint64_t file_page = which == 2 ? first : hash_pair(round, 3) % 3;

        map_pages(maps, first, count, paths[which], file_page);
        for (uint64_t i = 0; i < count; i++) {
            pages[first + i].path = which == 2 ? "[jit]" : paths[which];
            pages[first + i].offset = (file_page + i) * PAGE;
        }
        for (uint64_t page = 0; page < LENGTH(pages); page++) {
            const struct mapping *mapping = maps_find(maps, page * PAGE + 5);

            require(!mapping == !pages[page].path, "page %lu in round %lu", page, round);
            if (mapping) {
                assert_string_equal(mapping->dso->file.path, pages[page].path);
                assert_int_equal(mapping_offset(mapping, page * PAGE), pages[page].offset);
            }
        }
    }
}

static void a_child_keeps_its_mappings_apart_from_its_parents(void **state)
{
    struct mapped *mapped = *state;
    struct maps child;

    map_pages(&mapped->maps, 1, 1, "/none/a", 0);
    map_pages(&mapped->maps, 2, 1, "//anon", 0);

    const struct dso *file = maps_find(&mapped->maps, PAGE)->dso;
    uint64_t jit_key = maps_find(&mapped->maps, 2 * PAGE)->dso->file.key;
    uint64_t generation = mapped->maps.generation;

    maps_copy(&child, &mapped->maps, 0);
    maps_exec(&mapped->maps);
    assert_null(maps_find(&mapped->maps, PAGE));
    assert_int_not_equal(mapped->maps.generation, generation);
    assert_ptr_equal(maps_find(&child, PAGE)->dso, file);
    assert_int_not_equal(maps_find(&child, 2 * PAGE)->dso->file.key, jit_key);
    maps_fini(&child);
}

static void unknown_addresses_are_one_frame(void **state)
{
    struct maps *maps = &((struct mapped *)*state)->maps;

    assert_string_equal(maps_place(maps, 0x1234).name, "[unknown]");
    assert_int_equal(maps_place(maps, 0x1234).offset, maps_place(maps, 0x999999).offset);
}

static void many_mappings_are_found_and_then_forgotten(void **state)
{
    struct mapped *mapped = *state;

    for (uint64_t i = 50000; i > 0; i--) {
        char *path = xasprintf("/none/%lu", i % 5000);

        map_pages(&mapped->maps, 2 * i, 1, path, i);
        free(path);
    }
    for (uint64_t i = 1; i <= 50000; i += 7) {
        assert_int_equal(maps_place(&mapped->maps, 2 * i * PAGE).offset, i * PAGE);
        assert_null(maps_find(&mapped->maps, (2 * i + 1) * PAGE));
    }
    assert_true(mapped->dsos.by_key.count > 10000);
    maps_exec(&mapped->maps);
    dsos_flush(&mapped->dsos);
    assert_int_equal(mapped->dsos.dso_ids.count, 0);
    assert_true(mapped->dsos.by_key.count < 2100);
}

static void the_kernels_own_pages_seldom_send_for_the_list_of_modules(void **state)
{
    struct dsos *dsos = &((struct mapped *)*state)->dsos;
    const uint64_t start = UINT64_C(0xffffffff81000000);

    dsos_kernel_place(dsos, start);
    assert_int_not_equal(dsos->modules.read_at_ns, 0);

    uint64_t read_at_ns = dsos->modules.read_at_ns = monotonic_ns() - 100 * NS_PER_MS;

    dsos_kernel_place(dsos, start + PAGE);
    assert_int_equal(dsos->modules.read_at_ns, read_at_ns);

    /* Once the kernel's bounds are known, a page outside them is worth a look at once. */
    dsos->modules.core_start = start;
    dsos->modules.core_end = start + 2 * PAGE;
    dsos_kernel_place(dsos, start + 2 * PAGE);
    assert_int_not_equal(dsos->modules.read_at_ns, read_at_ns);
}

TEST_MAIN(MAPPED_TEST(random_mappings_agree_with_a_table_of_pages),
          MAPPED_TEST(a_child_keeps_its_mappings_apart_from_its_parents),
          MAPPED_TEST(unknown_addresses_are_one_frame),
          MAPPED_TEST(the_kernels_own_pages_seldom_send_for_the_list_of_modules),
          MAPPED_TEST(many_mappings_are_found_and_then_forgotten))
