// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

static int read_all(int fd, const char *path, size_t limit_bytes, char **text, size_t *bytes)
{
	size_t capacity = 0;
	ssize_t got;

	do {
		if (*bytes == capacity) {
			char *larger;

			capacity = capacity ? 2 * capacity : 16384;
			if (capacity > limit_bytes)
				capacity = limit_bytes + 1;
			larger = realloc(*text, capacity + 1);
			if (!larger)
				return fail_no_memory();
			*text = larger;
		}
		got = read(fd, *text + *bytes, capacity - *bytes);
		if (got < 0)
			return fail_errno("cannot read %s", path);
		*bytes += got;
		if (*bytes > limit_bytes)
			return fail(EFBIG, "%s is larger than the limit of %g MiB", path,
				    limit_bytes / 1048576.0);
	} while (got);
	(*text)[*bytes] = '\0';
	return 0;
}

int file_read(const char *path, size_t limit_bytes, char **text, size_t *bytes)
{
	int fd = strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	int err;

	*text = NULL;
	*bytes = 0;
	if (fd < 0)
		return fail_errno("cannot read %s", path);
	err = read_all(fd, path, limit_bytes, text, bytes);
	close(fd);
	if (err) {
		free(*text);
		*text = NULL;
	}
	return err;
}

#define MAX_LINKS 40

struct destination {
	char path[PATH_MAX]; /* with links followed, so that a link stays a link */
	char temporary[PATH_MAX];
	struct stat old; /* zeroed if there is none */
	bool in_place;
	int descriptor; /* of ours that the path names, as /dev/stdout does; or -1 */
};

static size_t folder_bytes(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 - path : 0;
}

/* Zeroed if that fails. */
static struct stat folder_of(const char *path)
{
	struct stat found = { 0 };
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%.*s.", (int)folder_bytes(path), path);
	stat(folder, &found);
	return found;
}

static bool is_in_proc(const struct stat *found)
{
	struct stat proc;

	return !lstat("/proc/self", &proc) && proc.st_dev == found->st_dev;
}

/* The rule of fs.protected_symlinks, which the kernel cannot apply to a link that we read. */
static int check_link(const char *link, const struct stat *found)
{
	const mode_t shared = S_ISVTX | S_IWOTH;
	struct stat folder = folder_of(link);

	if ((folder.st_mode & shared) == shared && found->st_uid != geteuid() &&
	    found->st_uid != folder.st_uid)
		return fail(EACCES, "%s is another user's link in a shared folder", link);
	return 0;
}

static int refuse(int code)
{
	return fail(code, "%s", strerror(code));
}

/* Puts the target of the link that path[0..end) names in its place. */
static int splice_link(char path[PATH_MAX], size_t end, const char *link)
{
	char target[PATH_MAX] = "", whole[PATH_MAX];

	if (readlink(link, target, sizeof(target) - 1) < 0)
		return refuse(errno);
	if (snprintf(whole, sizeof(whole), "%.*s%s%s", *target == '/' ? 0 : (int)folder_bytes(link),
		     link, target, path + end) >= PATH_MAX)
		return refuse(ENAMETOOLONG);
	memcpy(path, whole, sizeof(whole));
	return 0;
}

/* Even a dangling one. Those in /proc are no paths, and are left to the kernel. */
static int follow_links(char path[PATH_MAX])
{
	int links = 0, err = 0;

	for (size_t end = 0; !err && path[end];) {
		char step[PATH_MAX];
		struct stat found;

		end += strspn(path + end, "/");
		end += strcspn(path + end, "/");
		snprintf(step, sizeof(step), "%.*s", (int)end, path);
		if (lstat(step, &found) || !S_ISLNK(found.st_mode) || is_in_proc(&found))
			continue;
		if (++links > MAX_LINKS)
			return refuse(ELOOP);
		err = check_link(step, &found) ?: splice_link(path, end, step);
		end = 0;
	}
	return err;
}

static int check_old(struct destination *to)
{
	struct stat folder = folder_of(to->path), found;
	uid_t user = geteuid();

	to->in_place = !S_ISREG(to->old.st_mode);
	/* Opened again, a log would be written from its start, and a socket not at all. */
	if (S_ISLNK(to->old.st_mode) && !stat("/proc/self/fd", &found) &&
	    found.st_dev == folder.st_dev && found.st_ino == folder.st_ino) {
		to->descriptor = (int)strtol(to->path + folder_bytes(to->path), NULL, 10);
		if ((fcntl(to->descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY)
			return fail(EBADF, "it is not open for writing");
		return 0;
	}
	if (!stat(to->path, &found) && S_ISDIR(found.st_mode))
		return fail(EISDIR, "it is a directory; name a file");
	if (access(to->path, W_OK))
		return refuse(errno);
	if (!to->in_place && (folder.st_mode & S_ISVTX) && user && user != folder.st_uid &&
	    user != to->old.st_uid)
		return fail(EPERM, "it is another user's file in a shared folder");
	return 0;
}

static int find_destination(const char *path, struct destination *to)
{
	int err;

	*to = (struct destination){ .descriptor = -1 };
	if (!*path)
		return fail(EINVAL, "cannot write a file with an empty name");
	err = snprintf(to->path, sizeof(to->path), "%s", path) < PATH_MAX ? follow_links(to->path) :
									    refuse(ENAMETOOLONG);
	if (!err && !lstat(to->path, &to->old))
		err = check_old(to);
	else if (!err && errno != ENOENT)
		err = refuse(errno);
	/* Hidden, and not *.json, so that nothing that reads a folder of results picks it up. */
	if (!err && snprintf(to->temporary, sizeof(to->temporary), "%.*s.spectoll-XXXXXX",
			     (int)folder_bytes(to->path), to->path) >= PATH_MAX)
		err = refuse(ENAMETOOLONG);
	return err ? fail(-err, "cannot write %s: %s", path, failure()) : 0;
}

static int open_destination(struct destination *to)
{
	if (!to->in_place)
		return mkostemp(to->temporary, O_CLOEXEC);
	if (to->descriptor < 0)
		return open(to->path, O_WRONLY | O_CLOEXEC |
					      (S_ISLNK(to->old.st_mode) ? O_APPEND : O_NOFOLLOW));
	fflush(stdout);
	return fcntl(to->descriptor, F_DUPFD_CLOEXEC, 0);
}

/* As far as this user and this file system allow. Returns whether all of it was taken over. */
static bool inherit(int fd, const struct stat *old)
{
	mode_t mask = umask(077);
	int refused;

	umask(mask);
	if (!old->st_mode)
		return !fchmod(fd, 0666 & ~mask);
	refused = fchown(fd, -1, old->st_gid);
	refused |= fchown(fd, old->st_uid, -1);
	return !fchmod(fd, old->st_mode & 0777) && !refused;
}

static int write_all(int fd, const char *data, size_t bytes)
{
	while (bytes) {
		ssize_t done = write(fd, data, bytes);

		if (done < 0 && errno != EINTR)
			return -1;
		if (done > 0) {
			data += done;
			bytes -= done;
		}
	}
	return 0;
}

int file_check_writable(const char *path)
{
	struct destination to;
	int fd, err;

	err = find_destination(path, &to);
	if (err || to.in_place)
		return err;
	fd = open_destination(&to);
	if (fd < 0)
		return fail_errno("cannot write %s", path);
	unlink(to.temporary);
	/* A full disk still takes an empty file. */
	if (write_all(fd, "\n", 1))
		err = fail_errno("cannot write %s", path);
	close(fd);
	return err;
}

bool file_would_be_lost(const char *path)
{
	struct destination to;

	return !find_destination(path, &to) && !to.in_place && to.old.st_size;
}

int file_replace(const char *path, const void *data, size_t bytes)
{
	struct destination to;
	int fd, err;

	err = find_destination(path, &to);
	if (err)
		return err;
	fd = open_destination(&to);
	if (fd < 0)
		return fail_errno("cannot write %s", path);
	if (write_all(fd, data, bytes) || (!to.in_place && fsync(fd)))
		err = fail_errno("cannot write %s", path);
	if (!to.in_place)
		inherit(fd, &to.old);
	if (close(fd) && !err)
		err = fail_errno("cannot write %s", path);
	if (to.in_place)
		return err;
	if (!err && rename(to.temporary, to.path))
		err = fail_errno("cannot write %s", path);
	if (err)
		unlink(to.temporary);
	return err;
}
