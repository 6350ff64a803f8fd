#include "model/query/formula.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

enum {
    STEP_NUMBER = '#',
    STEP_NAME = '$',
    STEP_MIN = '<',
    STEP_MAX = '>',
};

struct formula_parser {
    struct formula *formula;
    const char *at;
    struct error *error;
};

static int parse_sum(struct formula_parser *parser, int depth);

static char peek(struct formula_parser *parser)
{
    while (isspace((unsigned char)*parser->at))
        parser->at++;
    return *parser->at;
}

static int expected(struct formula_parser *parser, const char *what)
{
    if (!peek(parser))
        return error_usage(parser->error, "expected %s at the end of the formula", what);
    return error_usage(parser->error, "expected %s before '%.24s'", what, parser->at);
}

static int take(struct formula_parser *parser, char wanted)
{
    if (peek(parser) != wanted)
        return expected(parser, (char[]){'\'', wanted, '\'', '\0'});
    parser->at++;
    return 0;
}

static int emit(struct formula_parser *parser, struct formula_step step)
{
    if (parser->formula->steps.count == FORMULA_STEP_LIMIT)
        return error_usage(parser->error, "a formula may have at most %d values and operators",
                           FORMULA_STEP_LIMIT);
    vec_push(&parser->formula->steps, step);
    return 0;
}

static int emit_operation(struct formula_parser *parser, char operation)
{
    return emit(parser, (struct formula_step){.operation = operation});
}

static int emit_name(struct formula_parser *parser, const char *start, size_t length)
{
    struct formula *formula = parser->formula;
    uint8_t index = 0;

    vec_each (name, &formula->names) {
        if (strlen(*name) == length && strncasecmp(*name, start, length) == 0)
            break;
        index++;
    }
    if (index == FORMULA_NAME_LIMIT)
        return error_usage(parser->error, "a formula may use at most %d names", FORMULA_NAME_LIMIT);
    if (index == formula->names.count)
        vec_push(&formula->names, must(strndup(start, length)));
    return emit(parser, (struct formula_step){.operation = STEP_NAME, .name = index});
}

static int parse_quoted(struct formula_parser *parser)
{
    const char *start = parser->at + 1;
    size_t length = strcspn(start, "\"{}");

    parser->at = start + length;
    if (memchr(start, ' ', length))
        return error_usage(parser->error,
                           "quotes go around one event, without spaces, and not around '%.*s'",
                           (int)length, start);
    if (length == 0)
        return expected(parser, "an event");
    return take(parser, '"') || emit_name(parser, start, length) ? -1 : 0;
}

static int parse_call(struct formula_parser *parser, const char *name, size_t length, int depth)
{
    bool is_min = length == 3 && strncasecmp(name, "min", length) == 0;
    bool is_max = length == 3 && strncasecmp(name, "max", length) == 0;

    if (!is_min && !is_max)
        return error_usage(parser->error, "no function is named '%.*s'; there are min and max",
                           (int)length, name);
    if (take(parser, '(') || parse_sum(parser, depth) || take(parser, ',') ||
        parse_sum(parser, depth) || take(parser, ')'))
        return -1;
    return emit_operation(parser, is_min ? STEP_MIN : STEP_MAX);
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static int parse_word(struct formula_parser *parser, int depth)
{
    const char *start = parser->at;

    while (is_word_character(*parser->at) ||
           (*parser->at && strchr("-:.", *parser->at) && is_word_character(parser->at[1])))
        parser->at++;

    size_t length = (size_t)(parser->at - start);

    return peek(parser) == '(' ? parse_call(parser, start, length, depth)
                               : emit_name(parser, start, length);
}

static int parse_value(struct formula_parser *parser, int depth)
{
    struct formula_step number = {.operation = STEP_NUMBER};
    char next = peek(parser);
    char *end;

    if (depth++ > FORMULA_DEPTH_LIMIT)
        return error_usage(parser->error, "a formula may nest at most %d deep",
                           FORMULA_DEPTH_LIMIT);
    if (next == '"')
        return parse_quoted(parser);
    if (next == '(')
        return take(parser, '(') || parse_sum(parser, depth) ? -1 : take(parser, ')');
    if (next == '-') {
        parser->at++;
        return emit(parser, number) || parse_value(parser, depth) ? -1
                                                                  : emit_operation(parser, '-');
    }
    if (isalpha((unsigned char)next) || next == '_')
        return parse_word(parser, depth);
    number.number = strtod(parser->at, &end);
    if (end == parser->at || !isfinite(number.number))
        return expected(parser, "a number, an event or '('");
    parser->at = end;
    return emit(parser, number);
}

/* Operands joined from the left by either of two operators. */
static int parse_chain(struct formula_parser *parser, int depth, const char operators[static 2],
                       int (*parse_operand)(struct formula_parser *parser, int depth))
{
    if (parse_operand(parser, depth))
        return -1;
    while (memchr(operators, peek(parser), 2)) {
        char operation = *parser->at++;

        if (parse_operand(parser, depth) || emit_operation(parser, operation))
            return -1;
    }
    return 0;
}

static int parse_product(struct formula_parser *parser, int depth)
{
    return parse_chain(parser, depth, "*/", parse_value);
}

static int parse_sum(struct formula_parser *parser, int depth)
{
    return parse_chain(parser, depth, "+-", parse_product);
}

int formula_parse(struct formula *formula, const char *text, struct error *error)
{
    struct formula_parser parser = {.formula = formula, .at = text, .error = error};

    *formula = (struct formula){0};
    if (parse_sum(&parser, 0) || (peek(&parser) && expected(&parser, "one of + - * /"))) {
        formula_fini(formula);
        return -1;
    }
    return 0;
}

void formula_fini(struct formula *formula)
{
    vec_each (name, &formula->names)
        free(*name);
    vec_free(&formula->names);
    vec_free(&formula->steps);
}

static double apply(char operation, double left, double right)
{
    switch (operation) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    case '/':
        return right == 0 ? NAN : left / right;
    case STEP_MIN:
        return fmin(left, right);
    default:
        return fmax(left, right);
    }
}

/* The value of the steps that end at `*end`, which moves to before them. */
static double evaluate(const struct formula_step **end, const double *values)
{
    const struct formula_step *step = --*end;

    if (step->operation == STEP_NUMBER)
        return step->number;
    if (step->operation == STEP_NAME)
        return values[step->name];

    double right = evaluate(end, values);
    double left = evaluate(end, values);

    /* Checked at each step, as min, max and division would hide a missing operand. */
    return isfinite(left) && isfinite(right) ? apply(step->operation, left, right) : NAN;
}

double formula_evaluate(const struct formula *formula, const double *values)
{
    const struct formula_step *end = formula->steps.items + formula->steps.count;
    double result = evaluate(&end, values);

    return isfinite(result) ? result : NAN;
}
