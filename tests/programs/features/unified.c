/* With unified shared memory, a kernel follows host pointers that nothing has mapped.  */
#pragma omp requires unified_shared_memory

#include "device.h"

struct node {
    struct node *next;
    int value;
};

int main(void)
{
    require_device();
    struct node last = {NULL, 1}, *list = &last;
    for (int value = 2; value <= 10; value++) {
        struct node *node = malloc(sizeof *node);
        *node = (struct node){list, value};
        list = node;
    }

    int sum = 0;
#pragma omp target map(tofrom : sum)
    for (struct node *node = list; node != NULL; node = node->next) {
        assert_on_device();
        sum += node->value;
        node->value = -node->value;
    }
    CHECK_EQ(sum, 55);
    CHECK_EQ(last.value, -1);
    CHECK_EQ(list->value, -10);
    return pass();
}
