/* Hedge in float32.
 *
 *     gcc -O2 -o hedge hedge.c -lm
 *     exactpred check --learner hedge -- ./hedge
 *
 * The messages have no spaces and a fixed vocabulary, so strstr is parser enough. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int experts;
static float eta, *scores, *values; /* a score is the logarithm of a weight */

static char *after(char *line, const char *key) { return strstr(line, key) + strlen(key); }

static void read_values(char *text) {
    for (int k = 0; k < experts; k++, text++) values[k] = (float)strtod(text, &text);
}

static void start(char *line) {
    if (!strstr(line, "\"learner\":\"hedge\"") || strstr(line, "\"loss\":")) {
        puts("{\"unsupported\":\"only hedge, on losses\"}");
        return;
    }
    experts = atoi(after(line, "\"experts\":"));
    eta = (float)atof(after(line, "\"eta\":"));
    scores = realloc(scores, experts * sizeof *scores);
    values = realloc(values, experts * sizeof *values);
    if (!scores || !values) exit(1);
    read_values(after(line, "\"prior\":["));
    for (int k = 0; k < experts; k++) scores[k] = logf(values[k]);
    puts("{\"ok\":true}");
}

static void predict(void) {
    float top = -INFINITY, total = 0;
    for (int k = 0; k < experts; k++) top = fmaxf(top, scores[k]);
    for (int k = 0; k < experts; k++) total += values[k] = expf(scores[k] -= top);
    for (int k = 0; k < experts; k++) printf("%s%.9g", k ? "," : "{\"weights\":[", values[k] / total);
    puts("]}");
}

static void update(char *line) {
    read_values(after(line, "\"losses\":["));
    for (int k = 0; k < experts; k++) scores[k] -= eta * values[k];
    puts("{\"ok\":true}");
}

int main(void) {
    char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, stdin) > 0) {
        if (strstr(line, "\"cmd\":\"hello\"")) puts("{\"protocol\":1,\"name\":\"hedge-c\",\"format\":\"float32\"}");
        else if (strstr(line, "\"cmd\":\"start\"")) start(line);
        else if (strstr(line, "\"cmd\":\"predict\"")) predict();
        else update(line);
        fflush(stdout);
    }
    return 0;
}
