/*
 * The points of a scatter plot, in bounded memory. When there are too many, the slowest of each
 * cell of a grid stands for its neighbours. A point far from all others has a cell to itself, so
 * outliers stay.
 */
#ifndef CLI_REPORT_CLOUD_H
#define CLI_REPORT_CLOUD_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct cloud_point {
    double x;
    uint64_t duration_ns;
    uint64_t weight; /* how many points it stands for */
    bool is_breach;
};

/* All zeros is empty. */
struct cloud {
    struct cloud_point *points;
    size_t count;
    size_t capacity;
    size_t count_when_thinned;
    unsigned ignored_bits; /* of x: the width of a cell */
    uint64_t added;
};

void cloud_add(struct cloud *cloud, double x, uint64_t duration_ns, bool is_breach);

/* Returns a new `Cloud` of page/data.js, and leaves the cloud empty. */
json_t *cloud_finish(struct cloud *cloud);

#endif
