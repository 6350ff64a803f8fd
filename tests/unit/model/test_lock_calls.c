/* Locks that are built on conditions are told by their callers. */
#include "model/path.h"
#include "support/story.h"
#include "support/test.h"

static void assert_wait(const char *chain, const char *mark, enum file_kind kind)
{
    struct story story;
    struct model model;
    struct catalog *catalog = &model.catalog;

    model_init(&model);
    story_init(&story, 1);
    story_sample(&story, (struct actor){.comm = "app", .pid = 7}, LAYER_WAIT, chain, 10);
    story_tell(&story, &model);

    uint32_t path = catalog_path(catalog, (uint32_t)catalog->stacks.count - 1);
    const struct function *leaf = &catalog->functions.items[catalog->paths.items[path].function];

    assert_string_equal(leaf->name, mark);
    assert_int_equal(leaf->kind, kind);
    story_fini(&story);
    model_fini(&model);
}

static void a_lock_on_a_condition_is_not_idle(void **state)
{
    (void)state;
    assert_wait("ObjectMonitor::enter;park;pthread_cond_wait@libc;[condition]", "[lock monitor]",
                FILE_WAIT);
    assert_wait("LWLockAcquire;sem_wait@libc;[condition]", "[lock semaphore]", FILE_WAIT);
    assert_wait("ObjectMonitor::wait;park;pthread_cond_wait@libc;[condition]", "[condition]",
                FILE_IDLE_WAIT);
    assert_wait("ObjectMonitor::enter;poll@libc;[poll]", "[poll]", FILE_IDLE_WAIT);
}

static void an_ambiguous_wait_is_shown_unless_a_caller_is_idle(void **state)
{
    (void)state;
    assert_wait("run;Unsafe_Park;[condition]", "[wait]", FILE_WAIT);
    assert_wait("ReentrantLock::lock;Unsafe_Park;[condition]", "[lock mutex]", FILE_WAIT);
    assert_wait("take;Sync$ConditionObject::await;Unsafe_Park;[condition]", "[condition]",
                FILE_IDLE_WAIT);
}

static void only_the_interpreter_s_own_condition_is_the_gil(void **state)
{
    (void)state;
    assert_wait("_PyEval_EvalFrameDefault;unnamed;pthread_cond_timedwait@libc;[condition]",
                "[lock GIL]", FILE_WAIT);
    assert_wait("_PyEval_EvalFrameDefault;pop@ext.so;pthread_cond_wait@libc;[condition]",
                "[condition]", FILE_IDLE_WAIT);
}

TEST_MAIN(cmocka_unit_test(a_lock_on_a_condition_is_not_idle),
          cmocka_unit_test(an_ambiguous_wait_is_shown_unless_a_caller_is_idle),
          cmocka_unit_test(only_the_interpreter_s_own_condition_is_the_gil))
