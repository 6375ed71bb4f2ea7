/* The conformance suite races threads of an lp_pool_create, so this also runs under TSan. */
#include "store_conformance.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* These take the place of the C library's calls, and add faults to the real ones. */
static struct {
    int file_sync; /* each is an errno, or zero */
    int folder_sync;
    int close; /* of a file */
    int rename;
    int write;
    bool short_writes;
} faults;
static atomic_int folder_syncs;

static long fail_with(int code)
{
    errno = code;
    return -1;
}

static bool is_folder(int descriptor)
{
    struct stat info;
    return fstat(descriptor, &info) == 0 && S_ISDIR(info.st_mode);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int fsync(int descriptor)
{
    const int code = is_folder(descriptor) ? faults.folder_sync : faults.file_sync;
    folder_syncs += is_folder(descriptor);
    return (int)(code ? fail_with(code) : syscall(SYS_fsync, descriptor));
}

int close(int descriptor)
{
    const int code = faults.close && !is_folder(descriptor) ? faults.close : 0;
    const long result = syscall(SYS_close, descriptor);
    return (int)(code ? fail_with(code) : result);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    return (int)(faults.rename ? fail_with(faults.rename)
                               : syscall(SYS_renameat2, from_folder, from, to_folder, to, flags));
}

ssize_t writev(int descriptor, const struct iovec *vectors, int count)
{
    if (faults.short_writes) {
        return write(descriptor, vectors->iov_base, LP_MIN(vectors->iov_len, 2));
    }
    return faults.write ? fail_with(faults.write) : syscall(SYS_writev, descriptor, vectors, count);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static char folder[PATH_MAX];

static int with_path(void **state)
{
    (void)state;
    char pattern[] = "/tmp/lakepack-store-XXXXXX";
    expect(mkdtemp(pattern) && realpath(pattern, folder));
    expect_ok(lp_store_open(NULL, NULL, &store, &error));
    root = folder;
    folder_syncs = 0;
    return 0;
}

static int with_url(void **state)
{
    with_path(state);
    root = lp_arena_format(&arena, "file://%s", folder);
    return 0;
}

/* As on NFS. */
static int without_rename_flags(void **state)
{
    faults.rename = EINVAL;
    return with_path(state);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info;
    (void)kind;
    (void)walk;
    return remove(path);
}

static int clean_up(void **state)
{
    (void)state;
    memset(&faults, 0, sizeof faults);
    store->ops->destroy(store);
    return nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

TEST(a_full_disk_is_named_and_nothing_is_left)
{
    int *const moments[] = {&faults.write, &faults.file_sync, &faults.close, &faults.rename};
    for (size_t i = 0; i < LP_COUNT(moments); i++) {
        *moments[i] = ENOSPC;
        expect_failure(create("0.json", "body"), LP_IO, "0.json: the disk is full");
        *moments[i] = 0;
        expect_listing(root, true, "");
    }
}

TEST(an_upload_that_lost_a_write_cannot_be_finished)
{
    lp_upload *upload;
    const lp_cursor part = BYTES("rows");
    expect_ok(store->ops->upload(store, at("part"), &upload, &error));
    faults.write = ENOSPC;
    expect_failure(upload->write(upload, &part, 1, &error), LP_IO, "the disk is full");
    faults.write = 0;
    expect_failure(upload->finish(upload, &error), LP_IO, "the disk is full");
    upload->close(upload);
    expect_listing(root, true, "");
}

TEST(an_upload_whose_disk_is_full_at_close_is_not_kept)
{
    lp_upload *upload;
    const lp_cursor part = BYTES("rows");
    expect_ok(store->ops->upload(store, at("part"), &upload, &error));
    expect_ok(upload->write(upload, &part, 1, &error));
    faults.close = ENOSPC;
    expect_failure(upload->finish(upload, &error), LP_IO, "the disk is full");
    faults.close = 0;
    upload->close(upload);
    expect_listing(root, true, "");
}

TEST(an_upload_syncs_each_new_folder_and_survives_short_writes)
{
    lp_upload *upload;
    const lp_cursor parts[] = {BYTES("abc"), BYTES(""), BYTES("defgh")};
    faults.short_writes = true;
    expect_ok(store->ops->upload(store, at("a/b/part"), &upload, &error));
    expect_ok(upload->write(upload, parts, 3, &error));
    expect_ok(upload->finish(upload, &error));
    assert_int_equal(folder_syncs, 3);
    upload->close(upload);
    expect_failure(store->ops->upload(store, at("a/b/part"), &upload, &error), LP_CONFLICT,
                   "exists");
    expect_object("a/b/part", "abcdefgh");
}

TEST(a_failure_at_or_after_publishing_is_an_unknown_outcome)
{
    faults.folder_sync = EIO;
    expect_failure(create("0.json", "body"), LP_OUTCOME_UNKNOWN, at("0.json"));
    faults.rename = EIO;
    expect_failure(create("1.json", "body"), LP_OUTCOME_UNKNOWN, at("1.json"));
    expect_listing(root, true, "0.json:4 ");
}

TEST(listings_do_not_follow_links)
{
    expect_ok(create("outside/file", "abc"));
    expect_ok(create("table/own", "d"));
    expect(symlink(at("outside"), at("table/link")) == 0 && symlink("table", at("alias")) == 0);
    expect_listing(at("table"), true, "table/link@ table/own:1 ");
    expect_listing(at("alias"), true, "alias/link@ alias/own:1 ");
    lp_object object;
    expect_ok(store->ops->stat(store, at("alias"), &object, &error));
    assert_true(object.is_link && object.is_folder);
}

TEST(every_spelling_resolves_to_one)
{
    expect_ok(create("table/file", ""));
    expect(symlink("table", at("alias")) == 0 && chdir(folder) == 0);
    const char *const spellings[] = {"alias/new/x", "./table//new/./y/../x/", at("alias/new/x"),
                                     lp_arena_format(&arena, "file:%s/alias/new/x", folder)};
    for (size_t i = 0; i < LP_COUNT(spellings); i++) {
        const char *resolved;
        expect_ok(store->ops->resolve(store, spellings[i], &arena, &resolved, &error));
        assert_string_equal(resolved, at("table/new/x"));
    }
    expect_ok(store->ops->create(store, "bare", BYTES("1"), &error));
    expect_ok(store->ops->create(store, "made/here", BYTES("22"), &error));
    expect_listing(root, true, "alias@ bare:1 made/here:2 table/file:0 ");
    expect(chdir("/") == 0);
}

TEST(what_is_no_local_file_is_named)
{
    lp_buffer out = {0};
    expect(mkfifo(at("pipe"), 0600) == 0);
    expect_failure(store->ops->get(store, root, &out, &error), LP_IO, "it is a folder");
    expect_failure(store->ops->get(store, at("pipe"), &out, &error), LP_IO, "not a regular file");
    expect_failure(store->ops->get(store, "tape://a/b", &out, &error), LP_REFUSED, "tape:");
    expect_failure(store->ops->get(store, "file://a/b", &out, &error), LP_REFUSED, "names a host");
}

TEST(removal_goes_on_after_a_failure)
{
    expect_ok(create("folder/file", ""));
    expect_ok(create("last", ""));
    const char *const locations[] = {at("folder"), "tape://a/b", at("last")};
    bool removed[] = {true, true, false};
    expect_failure(store->ops->remove(store, locations, 3, removed, &error), LP_IO, at("folder"));
    assert_true(!removed[0] && !removed[1] && removed[2]);
    expect_listing(root, true, "folder/file:0 ");
}

#define LOCAL_TEST(name) cmocka_unit_test_setup_teardown(name, with_path, clean_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_CONFORMANCE_TESTS(with_path, clean_up),
        STORE_CONFORMANCE_TESTS(with_url, clean_up),
        STORE_CONFORMANCE_TESTS(without_rename_flags, clean_up),
        LOCAL_TEST(a_full_disk_is_named_and_nothing_is_left),
        LOCAL_TEST(an_upload_that_lost_a_write_cannot_be_finished),
        LOCAL_TEST(an_upload_whose_disk_is_full_at_close_is_not_kept),
        LOCAL_TEST(an_upload_syncs_each_new_folder_and_survives_short_writes),
        LOCAL_TEST(a_failure_at_or_after_publishing_is_an_unknown_outcome),
        LOCAL_TEST(listings_do_not_follow_links),
        LOCAL_TEST(every_spelling_resolves_to_one),
        LOCAL_TEST(what_is_no_local_file_is_named),
        LOCAL_TEST(removal_goes_on_after_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
