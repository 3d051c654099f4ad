/* Runs `tutti mpi PROG` before Go's runtime starts, which would change the signal mask and the ignored signals that
 * PROG inherits, and would not start at all under some limits. If anything is amiss it returns, and
 * launch.Preloaded, which takes the same steps, says what. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

extern char **environ;

static int find_preload(char *library)
{
	char path[PATH_MAX + 32];
	ssize_t length = readlink("/proc/self/exe", path, PATH_MAX);
	if (length <= 0)
		return 0;
	path[length] = '\0';
	for (int up = 0; up < 2 && strrchr(path, '/'); up++)
		*strrchr(path, '/') = '\0';
	strcat(path, "/lib/libtutti-mpi.so");
	return snprintf(library, PATH_MAX, "%s", path) < PATH_MAX && access(library, F_OK) == 0 && !strpbrk(library, ": ");
}

static int is_program(const char *path)
{
	struct stat file;
	return stat(path, &file) == 0 && !S_ISDIR(file.st_mode) && access(path, X_OK) == 0;
}

/* It looks in PATH and then, as mpirun does, in this directory. */
static const char *find_program(const char *name, char *path)
{
	for (const char *list = strchr(name, '/') ? NULL : getenv("PATH"); list && *list;) {
		int length = strcspn(list, ":");
		if (snprintf(path, PATH_MAX, "%.*s/%s", length ? length : 1, length ? list : ".", name) < PATH_MAX && is_program(path))
			return path;
		list += length + (list[length] == ':');
	}
	return name;
}

static void run(char **command)
{
	static const char variable[] = "LD_PRELOAD=";
	char library[PATH_MAX], path[PATH_MAX];
	if (!find_preload(library))
		return;
	const char *others = getenv("LD_PRELOAD");
	char preload[sizeof variable + strlen(library) + (others ? 1 + strlen(others) : 0)];
	snprintf(preload, sizeof preload, "%s%s%s%s", variable, library, others ? ":" : "", others ? others : "");

	size_t n = 0;
	while (environ[n])
		n++;
	char **environment = calloc(n + 2, sizeof *environment), **at = environment;
	if (!environment)
		return;
	for (size_t i = 0; i < n; i++)
		if (strncmp(environ[i], variable, sizeof variable - 1) != 0)
			*at++ = environ[i];
	*at = preload;
	execve(find_program(command[0], path), command, environment);
	free(environment);
}

#ifdef __GLIBC__ /* which gives constructors the arguments */
__attribute__((constructor))
#else
__attribute__((unused))
#endif
static void before_go(int argc, char **argv)
{
	if (argc < 3 || strcmp(argv[1], "mpi") != 0)
		return;
	if (argv[2][0] != '-')
		run(argv + 2);
	else if (argc > 3 && strcmp(argv[2], "--") == 0)
		run(argv + 3);
}
