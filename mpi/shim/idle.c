#include "idle.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LONGEST = 256 };

/* Reads a line of the site's file as package config does, if it assigns to the name. */
static void read_assignment(const char *line, const char *name, char *value)
{
	line += strspn(line, " \t");
	if (strncasecmp(line, "export", 6) == 0 && isblank(line[6]))
		line += 6 + strspn(line + 6, " \t");
	if (strncasecmp(line, name, strlen(name)) != 0)
		return;
	line += strlen(name);
	line += strspn(line, " \t");
	if (*line++ != '=')
		return;
	line += strspn(line, " \t\"'");
	snprintf(value, LONGEST, "%.*s", (int)strcspn(line, "\"'#"), line);
}

static void read_site(const char *name, char *value)
{
	const char *named = getenv("TUTTI_SITE"), *path = named && *named ? named : "/etc/tutti.conf";
	struct stat kind;
	FILE *file = stat(path, &kind) == 0 && S_ISREG(kind.st_mode) ? fopen(path, "re") : NULL;
	if (!file)
		return;
	char *line = NULL;
	for (size_t room = 0; getline(&line, &room, file) >= 0;)
		read_assignment(line, name, value);
	free(line);
	fclose(file);
}

/* Returns the value without blanks around it, in lower case. */
static const char *setting(const char *name, char value[LONGEST])
{
	const char *given = getenv(name);
	snprintf(value, LONGEST, "%s", given ? given : "");
	if (!given)
		read_site(name, value);
	for (size_t n = strlen(value); n > 0 && isspace((unsigned char)value[n - 1]);)
		value[--n] = '\0';
	for (char *at = value; *at; at++)
		*at |= *at >= 'A' && *at <= 'Z' ? 'a' - 'A' : 0;
	return value + strspn(value, " \t");
}

const char *idle_serve_setting(void)
{
	static char value[LONGEST];
	const char *serve = setting("TUTTI_SERVE", value);
	return *serve ? serve : "all";
}

bool idle_is_chosen(struct settings *settings)
{
	if (strcmp(idle_serve_setting(), "none") != 0)
		return false;
	char value[LONGEST];
	const char *stats = setting("TUTTI_STATS", value);
	settings->stats = !strcmp(stats, "1") || !strcmp(stats, "true") || !strcmp(stats, "yes") || !strcmp(stats, "on");
	char *unit;
	double timeout = strtod(setting("TUTTI_START_TIMEOUT", value), &unit);
	if (timeout > 0)
		settings->start_timeout = timeout * (!strcmp(unit, "ms") ? 1e-3 : *unit == 'm' ? 60 : *unit == 'h' ? 3600 : 1);
	return true;
}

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
