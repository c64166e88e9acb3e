#include "triggers/base/json_write.h"

#include <stdbool.h>
#include <string.h>

#include "triggers/base/value.h"

/* In place of a depth: no line breaks. */
#define ONE_LINE (-1)

static void write_any(FILE *out, const json_t *json, int depth);

struct text json_real_text(double number)
{
    struct value value = {.type = VALUE_DOUBLE};

    memcpy(&value.low, &number, sizeof(number));
    return value_text(&value);
}

static void write_real(FILE *out, double number)
{
    const struct text text = json_real_text(number);

    fputs(text.chars, out);
    if (!strpbrk(text.chars, ".e"))
        fputs(".0", out);
}

/* Writes nothing and returns false, unless the text is ASCII that needs no escape. */
static bool write_plain(FILE *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] < ' ' || text[i] > '~' || text[i] == '"' || text[i] == '\\')
            return false;
    }
    fputc('"', out);
    fwrite(text, 1, length, out);
    fputc('"', out);
    return true;
}

/* jansson leaves DEL as it is. */
static int put_escaping_del(const char *bytes, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\x7f')
            fputs("\\u007F", out);
        else
            fputc(bytes[i], out);
    }
    return 0;
}

static void write_string(FILE *out, const char *text, size_t length)
{
    if (write_plain(out, text, length))
        return;

    /* jansson escapes the controls beyond ASCII only along with all else that is beyond it. */
    const bool has_controls = strlen(text) != length || !text_is_printable(text);
    json_t *string = json_stringn_nocheck(text, length);

    json_dump_callback(string, put_escaping_del, out,
                       JSON_ENCODE_ANY | (has_controls ? JSON_ENSURE_ASCII : 0));
    json_decref(string);
}

void json_write_text(FILE *out, const char *bytes)
{
    if (write_plain(out, bytes, strlen(bytes)))
        return;

    json_t *string = text_json(bytes);

    json_write_part(out, string);
    json_decref(string);
}

static void break_line(FILE *out, int depth)
{
    if (depth != ONE_LINE)
        fprintf(out, "\n%*s", 2 * depth, "");
}

/* Recursion is as deep as the document, which jansson's parser bounds. */
/* NOLINTBEGIN(misc-no-recursion) */

/* Writes an array's item, or with a key an object's member, of a container at `depth`. */
static void write_member(FILE *out, size_t index, const char *key, const json_t *json, int depth)
{
    const int inner = depth == ONE_LINE ? ONE_LINE : depth + 1;

    if (index > 0)
        fputc(',', out);
    break_line(out, inner);
    if (key) {
        write_string(out, key, strlen(key));
        fputs(depth == ONE_LINE ? ":" : ": ", out);
    }
    write_any(out, json, inner);
}

static void write_container(FILE *out, const json_t *json, int depth)
{
    size_t count = 0;
    const char *key;
    json_t *member;

    fputc(json_is_object(json) ? '{' : '[', out);
    json_object_foreach((json_t *)json, key, member)
        write_member(out, count++, key, member, depth);
    for (size_t i = 0; i < json_array_size(json); i++)
        write_member(out, count++, NULL, json_array_get(json, i), depth);
    if (count > 0)
        break_line(out, depth);
    fputc(json_is_object(json) ? '}' : ']', out);
}

static void write_any(FILE *out, const json_t *json, int depth)
{
    if (json_is_object(json) || json_is_array(json))
        write_container(out, json, depth);
    else if (json_is_string(json))
        write_string(out, json_string_value(json), json_string_length(json));
    else if (json_is_real(json))
        write_real(out, json_real_value(json));
    else if (json_is_integer(json))
        fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(json));
    else
        json_dumpf(json, out, JSON_ENCODE_ANY);
}

/* NOLINTEND(misc-no-recursion) */

void json_write_indented(FILE *out, const json_t *json)
{
    write_any(out, json, 0);
    fputc('\n', out);
}

void json_write_part(FILE *out, const json_t *json)
{
    write_any(out, json, ONE_LINE);
}

void json_write_line(FILE *out, const json_t *json)
{
    json_write_part(out, json);
    fputc('\n', out);
}
