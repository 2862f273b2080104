/* A kernel that depends on every kind of pointer, in a program that frees memory as it goes.  */
#include "device.h"

enum { COUNT = 1000, NODES = 10, STEPS = 3 };

/* Its padding is never written.  */
struct node {
    char tag;
    long value;
    struct node *next;
};

struct field {
    int count;
    double *values;
};

#pragma omp declare target
static struct node *list;
static long (*transform)(long);
long total = 7;
long offsets[4] = {1, 2, 3, 4};
#pragma omp end declare target

int weights[COUNT];
#pragma omp declare target link(weights)

#pragma omp declare target
static long square(long value)
{
    return value * value;
}

static void push(long value)
{
    struct node *node = malloc(sizeof *node);
    node->tag = 'n';
    node->value = value;
    node->next = list;
    list = node;
}
#pragma omp end declare target

static __attribute__((noinline)) void build(void)
{
#pragma omp target
    {
        assert_on_device();
        for (int i = 1; i <= NODES; i++)
            push(i);
        transform = square;
    }
}

static __attribute__((noinline)) void walk(struct field field, int step)
{
#pragma omp target map(to : field, weights) map(field.values[:COUNT]) thread_limit(4)
    {
        assert_on_device();
        long sum = 0;
        for (struct node *node = list; node; node = node->next)
            sum += transform(node->value++);
        total += sum + offsets[step];
#pragma omp parallel for
        for (int i = 0; i < field.count; i++)
            field.values[i] += sum * weights[i];
        push(step);
        printf("step %d: sum %ld, total %ld, last %ld\n", step, sum, total,
               (long)field.values[COUNT - 1]);
    }
}

int main(void)
{
    struct field field = {COUNT, calloc(COUNT, sizeof(double))};
    for (int i = 0; i < COUNT; i++)
        weights[i] = i;
    int device = omp_get_default_device();
    void *early = omp_target_alloc(64 * MIB, device);
    /* An odd size, of which the runtime rounds up neither the start nor the end.  */
    void *odd = omp_target_alloc(2 * MIB + 4 * KIB + 1, device);
    omp_target_free(early, device);

    build();
    for (int step = 1; step <= STEPS; step++)
        walk(field, step);
    omp_target_free(odd, device);
    CHECK_EQ(field.values[2], 2 * (385 + 506 + 653));
    return pass();
}
