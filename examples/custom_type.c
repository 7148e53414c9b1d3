/* Writes and queries a program's own types: one that needs no conversion, and one that does. */
#define LKS_USER_TYPES(X) X(usd) X(grade)
#include <lakesift/lakesift.h>

#include <stdio.h>

typedef struct {
    float amount;
} usd;

typedef struct {
    int stars;
} grade;

LKS_SAME_LAYOUT(usd, float);

static lks_status read_grades(const lks_str *from, grade *to, size_t count, lks_conversion *call)
{
    (void)call;
    for (size_t i = 0; i < count; i++)
        to[i].stars = (int)from[i].size;
    return LKS_OK;
}

static lks_status write_grades(const grade *from, lks_str *to, size_t count, lks_conversion *call)
{
    for (size_t i = 0; i < count; i++) {
        if (from[i].stars < 0 || from[i].stars > 5)
            return lks_error_set(call->error, LKS_ERROR_SCHEMA, "a grade has up to five stars");
        to[i] = (lks_str){"*****", (size_t)from[i].stars};
    }
    return LKS_OK;
}

LKS_CUSTOM_TYPE(grade, lks_str, read_grades, write_grades);

typedef struct {
    const char *name;
    usd price;
    grade rating;
} hotel;

LKS_MAPPING(hotel, LKS_COLUMN(name), LKS_COLUMN(price), LKS_COLUMN(rating));

static lks_status print_cheap_hotels(lks_table *table, lks_error *error)
{
    lks_query *query = lks_query_new(table);
    lks_query_where(query, LKS_LT(hotel, price, 100));
    hotel *found;
    size_t count;
    lks_status status = lks_query_array(query, LKS_INTO(hotel, &found), &count, error);
    for (size_t i = 0; i < count; i++)
        printf("%s: %d stars for %.2f\n", found[i].name, found[i].rating.stars,
               found[i].price.amount);
    lks_array_free(found);
    lks_query_free(query);
    return status;
}

int main(void)
{
    const hotel hotels[] = {{"Grand", {310}, {5}}, {"Station", {79.5f}, {3}}};
    lks_write_options options = {.mode = LKS_WRITE_OVERWRITE};
    lks_error error;
    lks_table *table = NULL;
    bool failed = lks_write_rows("hotels.parquet", LKS_ROWS(hotel, hotels), 2, &options, &error) ||
                  lks_table_open(&table, "hotels.parquet", NULL, &error) ||
                  print_cheap_hotels(table, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    lks_table_close(table);
    return failed;
}
