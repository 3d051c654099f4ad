#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "idle.h"

enum { LONGEST = 256 };

/* Reads a line of the site's file as package config does, if it assigns to the name. */
static void read_assignment(const char *line, const char *name, char *value)
{
	line += strspn(line, " \t\xef\xbb\xbf"); /* and a byte-order mark */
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
	return *serve ? serve : "auto";
}

bool idle_is_chosen(struct settings *settings)
{
	char value[LONGEST];
	if (strcmp(idle_serve_setting(), "none") != 0 || *setting("TUTTI_PROFILE", value)) /* a profile is the engine's work */
		return false;
	const char *stats = setting("TUTTI_STATS", value);
	settings->stats = !strcmp(stats, "1") || !strcmp(stats, "true") || !strcmp(stats, "yes") || !strcmp(stats, "on");
	double timeout = 0, part;
	for (char *unit = (char *)setting("TUTTI_START_TIMEOUT", value); (part = strtod(unit, &unit)) > 0; unit += strspn(unit, "hms"))
		timeout += part * (!strncmp(unit, "ms", 2) ? 1e-3 : *unit == 'm' ? 60 : *unit == 'h' ? 3600 : 1);
	if (timeout > 0)
		settings->start_timeout = timeout;
	return true;
}
