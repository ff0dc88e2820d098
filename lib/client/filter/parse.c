/* Parser of HBase shell's filter language. SKIP and WHILE bind tightest, then AND, then OR. */
#include "client/filter/filter.h"

#include "util/arena.h"
#include "util/list.h"

typedef struct parser_state {
    hbr_bytes input;
    hbr_arena arena;
    const char *expected; /* The token that was missing where parsing stopped, or NULL. */
    unsigned depth;
} parser_state;

static bool is_one_of(hbr_bytes input, size_t index, const char *characters)
{
    return index < input.size && input.data[index] && strchr(characters, input.data[index]);
}

static void skip_space(parser_state *parser)
{
    while (is_one_of(parser->input, 0, " \t\r\n"))
        parser->input = hbr_bytes_skip(parser->input, 1);
}

static bool accept_character(parser_state *parser, const char *character)
{
    skip_space(parser);
    const bool is_present = !parser->expected && is_one_of(parser->input, 0, character);
    parser->input = hbr_bytes_skip(parser->input, is_present);
    return is_present;
}

static void require_token(parser_state *parser, bool is_present, const char *description)
{
    if (!is_present && !parser->expected)
        parser->expected = description;
}

static hbr_bytes peek_word(parser_state *parser)
{
    skip_space(parser);
    size_t size = 0;
    while (!parser->expected && size < parser->input.size &&
           !is_one_of(parser->input, size, " \t\r\n(),'\"{"))
        size++;
    return hbr_mem(parser->input.data, size);
}

static hbr_bytes read_word(parser_state *parser, const char *description)
{
    const hbr_bytes word = peek_word(parser);
    require_token(parser, word.size > 0, description);
    parser->input = hbr_bytes_skip(parser->input, word.size);
    return word;
}

static bool accept_keyword(parser_state *parser, const char *keyword)
{
    return hbr_bytes_equal_ignore_case(peek_word(parser), keyword) &&
           read_word(parser, keyword).size;
}

/* Reads a string after its opening quote. A quote inside the string is doubled. */
static hbr_bytes read_string(parser_state *parser)
{
    hbr_buffer string = {0};
    size_t index = 0;
    for (; index < parser->input.size; index++) {
        if (parser->input.data[index] == '\'' && !is_one_of(parser->input, index + 1, "'"))
            break;
        hbr_buffer_add(&string, hbr_mem(parser->input.data + index, 1));
        index += parser->input.data[index] == '\'';
    }
    parser->input = hbr_bytes_skip(parser->input, index);
    require_token(parser, accept_character(parser, "'"), "a closing quote");
    const hbr_bytes copy = hbr_arena_copy(&parser->arena, hbr_buffer_get_bytes(&string));
    parser->arena.failed = parser->arena.failed || string.failed;
    hbr_buffer_release(&string);
    return copy;
}

static hbr_filter *parse_call(parser_state *parser)
{
    const hbr_bytes name = read_word(parser, "a filter's name");
    hbr_buffer list = {0};
    require_token(parser, accept_character(parser, "("), "(");
    if (!accept_character(parser, ")")) {
        do {
            hbr_filter_argument argument = {.is_quoted = accept_character(parser, "'")};
            argument.text =
                argument.is_quoted ? read_string(parser) : read_word(parser, "an argument");
            hbr_buffer_add(&list, hbr_mem(&argument, sizeof argument));
        } while (accept_character(parser, ","));
        require_token(parser, accept_character(parser, ")"), ", or )");
    }
    hbr_filter *filter =
        parser->expected || list.failed
            ? NULL
            : hbr_filter_new_from_call(name, (const hbr_filter_argument *)(void *)list.data,
                                       list.size / sizeof(hbr_filter_argument));
    hbr_buffer_release(&list);
    return filter;
}

static hbr_filter *parse_disjunction(parser_state *parser);

static hbr_filter *parse_operand(parser_state *parser)
{
    hbr_filter *filter = NULL;
    require_token(parser, ++parser->depth <= 3 * HBR_MAX_FILTER_DEPTH, "less nesting");
    if (accept_keyword(parser, "SKIP")) {
        filter = hbr_filter_skip(parse_operand(parser));
    } else if (accept_keyword(parser, "WHILE")) {
        filter = hbr_filter_while(parse_operand(parser));
    } else if (accept_character(parser, "(")) {
        filter = parse_disjunction(parser);
        require_token(parser, accept_character(parser, ")"), "AND, OR or )");
    } else {
        filter = parse_call(parser);
    }
    parser->depth--;
    return filter;
}

static hbr_filter *parse_list(parser_state *parser, const char *keyword,
                              hbr_filter *(*parse_child)(parser_state *),
                              hbr_filter *(*combine)(hbr_filter *const *, size_t))
{
    hbr_buffer list = {0};
    do {
        hbr_filter *child[] = {parse_child(parser)};
        hbr_buffer_add(&list, hbr_mem((const void *)child, sizeof child));
        if (list.failed)
            hbr_filter_free(child[0]);
    } while (accept_keyword(parser, keyword));
    parser->arena.failed = parser->arena.failed || list.failed;
    hbr_filter *filter = combine((hbr_filter **)(void *)list.data, list.size / sizeof(void *));
    hbr_buffer_release(&list);
    return filter;
}

static hbr_filter *parse_conjunction(parser_state *parser)
{
    return parse_list(parser, "AND", parse_operand, hbr_filter_all);
}

static hbr_filter *parse_disjunction(parser_state *parser)
{
    return parse_list(parser, "OR", parse_conjunction, hbr_filter_any);
}

hbr_filter *hbr_filter_parse(hbr_bytes text)
{
    parser_state parser = {.input = text};
    hbr_filter *filter = parse_disjunction(&parser);
    require_token(&parser, !parser.input.size, "AND, OR or the end");
    if (parser.expected || parser.arena.failed) {
        hbr_filter_free(filter);
        filter = hbr_filter_require(parser.arena.failed ? NULL : hbr_filter_new_empty(0), false,
                                    "the filter needs %s at byte %zu; write it as in HBase shell, "
                                    "such as PrefixFilter('a') AND KeyOnlyFilter()",
                                    parser.expected, text.size - parser.input.size + 1);
    }
    hbr_arena_release(&parser.arena);
    return filter;
}
