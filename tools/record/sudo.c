/* Gives up root, so that nothing that mmrec creates, moves or runs is root's doing. */
#include "tools/record/sudo.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool read_id(const char *variable, guint64 *id)
{
    const char *text = getenv(variable);
    return text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32 - 1, id, NULL);
}

static bool keep_probing_capabilities(void)
{
    static const unsigned kept[] = {CAP_BPF,        CAP_PERFMON,         CAP_SYS_ADMIN,
                                    CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH, CAP_SYSLOG};
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct old[_LINUX_CAPABILITY_U32S_3] = {{0}};
    struct __user_cap_data_struct new[_LINUX_CAPABILITY_U32S_3] = {{0}};
    if (syscall(SYS_capget, &header, old) != 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
        unsigned word = CAP_TO_INDEX(kept[i]);
        new[word].permitted |= old[word].permitted & 1U << kept[i] % 32;
        new[word].effective = new[word].permitted;
    }
    return syscall(SYS_capset, &header, new) == 0;
}

bool identity_leave_sudo(GError **error)
{
    guint64 user, group;
    if (geteuid() != 0 || !read_id("SUDO_UID", &user) || !read_id("SUDO_GID", &group) || !user)
        return true;
    const struct passwd *account = getpwuid((uid_t)user);
    if (account) {
        setenv("HOME", account->pw_dir, true);
        setenv("USER", account->pw_name, true);
        setenv("LOGNAME", account->pw_name, true);
    }
    if ((account ? initgroups(account->pw_name, (gid_t)group) : setgroups(0, NULL)) == 0 &&
        setgid((gid_t)group) == 0 && prctl(PR_SET_KEEPCAPS, 1) == 0 && setuid((uid_t)user) == 0 &&
        keep_probing_capabilities())
        return true;
    return FAIL(error, errno,
                "cannot become user %u, who ran sudo: %s; unset SUDO_UID to run as root",
                (unsigned)user, g_strerror(errno));
}
