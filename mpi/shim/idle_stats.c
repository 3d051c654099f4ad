#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "idle.h"

/* The calls of one collective that were passed on for one reason, in the order of the report. */
static struct tally {
	const char *name, *why;
	long calls[65]; /* for no bytes, and for up to each power of two */
	struct tally *next;
} *tallies;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int compare(const struct tally *tally, const struct passed *call)
{
	int order = strcmp(tally->name, call->name);
	return order ? order : strcmp(tally->why, call->why);
}

void idle_count(const struct passed *call)
{
	pthread_mutex_lock(&lock);
	struct tally **place = &tallies, *made;
	while (*place && compare(*place, call) < 0)
		place = &(*place)->next;
	if ((!*place || compare(*place, call) != 0) && (made = malloc(sizeof *made))) {
		*made = (struct tally){.name = call->name, .why = call->why, .next = *place};
		*place = made;
	}
	if (*place && compare(*place, call) == 0)
		(*place)->calls[call->bytes < 2 ? call->bytes : 65 - (size_t)__builtin_clzll((call->bytes - 1) & INT64_MAX)]++;
	pthread_mutex_unlock(&lock);
}

/* Returns the first tally of the next collective. */
static const struct tally *report(const struct tally *first)
{
	static const char *const units[] = {"", "K", "M", "G", "T", "P", "E"};
	char text[4096] = "";
	int length = 0;
	long total = 0;
	const struct tally *tally = first;
	for (; tally && strcmp(tally->name, first->name) == 0; tally = tally->next) {
		for (int i = 0, listed = 0; i < 65 && length < (int)sizeof text - 128; i++) {
			if (!tally->calls[i])
				continue;
			int power = i ? i - 1 : 0;
			length += listed++ ? sprintf(text + length, ",") : sprintf(text + length, " passed_for_%.40s=", tally->why);
			length += sprintf(text + length, "%d%s:%ld", i ? 1 << power % 10 : 0, units[power / 10], tally->calls[i]);
			total += tally->calls[i];
		}
	}
	fprintf(stderr, "tutti: %s served=0 passed=%ld bytes=0%s\n", first->name, total, text);
	return tally;
}

void idle_report(void)
{
	for (const struct tally *tally = tallies; tally;)
		tally = report(tally);
}
