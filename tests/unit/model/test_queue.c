/* The lock-free queue. Under ThreadSanitizer this also checks its orderings. */
#include "base/alloc.h"
#include "base/queue.h"
#include "support/test.h"

#include <pthread.h>
#include <sched.h>

#define ITEMS 20000

static void *produce(void *queue)
{
    for (size_t number = 0; number < ITEMS; number++) {
        size_t *item = xmalloc(sizeof *item);

        *item = number;
        while (!queue_push(queue, item))
            sched_yield();
    }
    return NULL;
}

static void items_cross_threads_whole_and_in_order(void **state)
{
    static struct queue queue;
    pthread_t producer;

    (void)state;
    assert_int_equal(pthread_create(&producer, NULL, produce, &queue), 0);
    for (size_t number = 0; number < ITEMS; number++) {
        size_t *item;

        while (!(item = queue_pop(&queue)))
            sched_yield();
        assert_int_equal(*item, number);
        free(item);
    }
    pthread_join(producer, NULL);
    assert_null(queue_pop(&queue));
}

static void a_full_queue_refuses_until_one_is_taken(void **state)
{
    static struct queue queue;
    int item;

    (void)state;
    for (int i = 0; i < QUEUE_SLOTS; i++)
        assert_true(queue_push(&queue, &item));
    assert_false(queue_push(&queue, &item));
    assert_ptr_equal(queue_pop(&queue), &item);
    assert_true(queue_push(&queue, &item));
}

TEST_MAIN(cmocka_unit_test(items_cross_threads_whole_and_in_order),
          cmocka_unit_test(a_full_queue_refuses_until_one_is_taken))
