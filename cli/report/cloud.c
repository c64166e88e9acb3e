#include "cli/report/cloud.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "triggers/base/json_fields.h"
#include "triggers/base/memory.h"

#define MAX_POINTS 2000U
#define POINTS_BETWEEN_THINNINGS 8000U

/* A double's leading bits grow as its logarithm. This leaves 16 cells to a doubling. */
#define IGNORED_DURATION_BITS 48U
#define MAX_IGNORED_BITS 62U

static uint64_t leading_bits(double number, unsigned ignored)
{
    uint64_t bits;

    memcpy(&bits, &number, sizeof(bits));
    return bits >> ignored;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static uint64_t row_of(const struct cloud_point *point)
{
    return leading_bits((double)point->duration_ns, IGNORED_DURATION_BITS) << 2U |
           (isfinite(point->x) ? 0U : 2U) | point->is_breach;
}

/* In this order the points of a cell are neighbours, however wide the cells are. */
static int by_row_and_x(const void *left, const void *right)
{
    const struct cloud_point *a = left;
    const struct cloud_point *b = right;
    const int order = compare(row_of(a), row_of(b));

    return order ? order : compare(leading_bits(a->x, 0), leading_bits(b->x, 0));
}

static void merge_cells(struct cloud *cloud)
{
    struct cloud_point *kept = cloud->points;

    for (size_t i = 1; i < cloud->count; i++) {
        const struct cloud_point point = cloud->points[i];
        const uint64_t weight = kept->weight + point.weight;

        if (row_of(&point) != row_of(kept) || leading_bits(point.x, cloud->ignored_bits) !=
                                                  leading_bits(kept->x, cloud->ignored_bits)) {
            *++kept = point;
            continue;
        }
        if (point.duration_ns > kept->duration_ns)
            *kept = point;
        kept->weight = weight;
    }
    cloud->count = (size_t)(kept - cloud->points) + 1;
}

static void thin(struct cloud *cloud)
{
    qsort(cloud->points, cloud->count, sizeof(*cloud->points), by_row_and_x);
    merge_cells(cloud);
    while (cloud->count > MAX_POINTS && cloud->ignored_bits < MAX_IGNORED_BITS) {
        cloud->ignored_bits++;
        merge_cells(cloud);
    }
    cloud->count_when_thinned = cloud->count;
}

void cloud_add(struct cloud *cloud, double x, uint64_t duration_ns, bool is_breach)
{
    cloud->points =
        must_reserve(cloud->points, &cloud->capacity, cloud->count + 1, sizeof(*cloud->points));
    cloud->points[cloud->count++] = (struct cloud_point){x, duration_ns, 1, is_breach};
    cloud->added++;
    if (cloud->count >= cloud->count_when_thinned + POINTS_BETWEEN_THINNINGS)
        thin(cloud);
}

static json_t *x_json(double x)
{
    if (isfinite(x))
        return json_real(x);
    if (isnan(x))
        return json_string("NaN");
    return json_string(x < 0 ? "-Infinity" : "Infinity");
}

json_t *cloud_finish(struct cloud *cloud)
{
    json_t *points = json_array();

    if (cloud->count > MAX_POINTS)
        thin(cloud);
    for (size_t i = 0; i < cloud->count; i++) {
        const struct cloud_point *point = &cloud->points[i];

        json_array_append_new(points,
                              json_pack("[oooi]", x_json(point->x), count_json(point->duration_ns),
                                        count_json(point->weight), point->is_breach));
    }

    json_t *json = json_pack("{soso}", "total", count_json(cloud->added), "points", points);

    free(cloud->points);
    *cloud = (struct cloud){0};
    return json;
}
