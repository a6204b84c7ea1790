#include "cli/hunt/model/focus.h"

#include "cli/base/memory.h"
#include "cli/hunt/model/runtimes.h"
#include "core/patterns.h"

#include <stdlib.h>
#include <string.h>

/* Programs whose job is to run or to build other programs. */
static const char launchers[] =
    "sh,bash,dash,zsh,ksh*,mksh,csh,tcsh,fish,busybox,"
    "env,timeout,nice,nohup,setsid,setarch,setpriv,stdbuf,taskset,time,xargs,flock,chroot,unshare,"
    "su,sudo,runuser,gosu,xvfb-run,script,parallel,"
    "make,gmake,remake,ninja,samu,cmake,ctest,meson,scons,bazel*,buck2,just,kyua,m4,libtool,"
    "go,cargo,rustc,rustup,dune,uv,uvx,pixi,conda,mamba,micromamba,git,ccache,sccache,pkgconf,"
    "pkg-config,cc,c++,gcc,g++,*-gcc,*-g++,*-gcc-[0-9]*,*-g++-[0-9]*,clang,clang++,clang-[0-9]*,"
    "cc1,cc1plus,f951,collect2,lto1,lto-wrapper,as,ld,ld.*,lld,mold,ar,ranlib,strip,nm,objcopy,"
    "*-as,*-ld,*-ld.*,*-ar,*-ranlib,*-strip,*-nm,*-objcopy";

/* Programs that scripts use along the way. One that is the whole command is its subject. */
static const char utilities[] =
    "[,awk,gawk,mawk,base64,basename,cat,chmod,chown,cmp,comm,cp,cut,date,dd,df,diff,dirname,du,"
    "echo,expr,false,file,find,getconf,getent,grep,gzip,head,hostname,id,install,kill,ln,locale,ls,"
    "md5sum,mkdir,mkfifo,mktemp,mount,mv,nproc,od,paste,perl,perl5*,printenv,printf,ps,pwd,"
    "readlink,"
    "realpath,rm,rmdir,sed,seq,sha*sum,sleep,sort,stat,stty,sync,tail,tar,tee,test,touch,tput,tr,"
    "true,tty,uname,uniq,wc,which,whoami,yes";

static const char interpreters[] =
    "python,python[0-9]*,ruby,ruby[0-9]*,node,nodejs,lua,lua[0-9]*,luajit*,R,Rscript,guile,"
    "guile-[0-9]*,java,php,php[0-9]*,beam*,erl,erlexec,erl_child_setup,inet_gethost,escript,"
    "ocaml,ocamlrun*,dotnet,mono*";

/* The library itself and the allocators that --allocator knows, and the kernel's, with no file. */
static const char never_under_test[] =
    "libgcstress.so*,libjemalloc.so*,libtcmalloc*,libmimalloc.so*,linux-vdso.so*";

static const char system_folders[] = "/usr/*,/bin/*,/sbin/*,/lib/*,/lib64/*,/snap/*,/nix/store/*";

/* Any other folder under /usr may hold a project, as /usr/src/app does in many containers. */
static const char system_code[] = "/bin/*,/sbin/*,/lib*,/usr/bin/*,/usr/sbin/*,/usr/lib*,"
                                  "/usr/local/bin/*,/usr/local/sbin/*,/usr/local/lib*";

static bool matches(const char *patterns, const struct code *code)
{
    return patterns_match_file(patterns, code->name, code->path);
}

/* Whether a path is `place`, or lies in that folder and is not part of an installed package. */
static bool belongs_to(const char *path, const char *place)
{
    size_t length = strlen(place);
    if (length <= 1 || strncmp(path, place, length) != 0)
        return false;
    return path[length] == '\0' || (path[length] == '/' && !is_installed(path + length));
}

bool is_own_file(const struct project *project, const char *path)
{
    for (size_t i = 0; i < project->named_count; i++)
        if (belongs_to(path, project->named[i]))
            return true;
    return belongs_to(path, project->folder);
}

static enum focus_rank rank_of_tool(const struct project *project, const struct code *code)
{
    bool is_command = project->first_program && strcmp(project->first_program, code->path) == 0;
    return project->takes_any_program || (is_command && !matches(launchers, code)) ? FOCUS_TOOL
                                                                                   : FOCUS_NONE;
}

static enum focus_rank rank_of_program(const struct project *project, const struct code *code)
{
    if (code->has_callback)
        return FOCUS_OWN;
    if (matches(interpreters, code) && (code->has_runtime || code->unforced_runtime != NULL))
        return FOCUS_RUNTIME;

    /* A project may well call its own program "test" or "sort". */
    bool is_in_project = !matches(system_code, code) && belongs_to(code->path, project->folder);
    bool is_system = matches(system_folders, code);
    if (matches(interpreters, code) ||
        (!is_in_project && (matches(launchers, code) || (is_system && matches(utilities, code)))))
        return rank_of_tool(project, code);
    if (is_own_file(project, code->path))
        return FOCUS_OWN;
    if (!is_system && !is_installed(code->path))
        return FOCUS_ADDED;
    return code->has_runtime ? FOCUS_RUNTIME : FOCUS_INSTALLED;
}

/* Whether a library lies under PREFIX, where the program is PREFIX/bin/NAME. */
static bool came_with(const struct code *library, const struct code *program)
{
    size_t length = (size_t)(basename(program->path) - program->path), bin = strlen("bin/");
    return length > bin && strncmp(program->path + length - bin - 1, "/bin/", bin + 1) == 0 &&
           strncmp(library->path, program->path, length - bin) == 0;
}

enum focus_rank focus_rank_of_library(const struct project *project, const struct code *library,
                                      const struct code *program, enum focus_rank extensions)
{
    /* A program or an extension of the user's stands for the libraries that it uses. */
    if (project->patterns != NULL || program->rank == FOCUS_OWN || program->rank == FOCUS_NONE ||
        extensions == FOCUS_OWN)
        return FOCUS_NONE;
    if (!is_own_file(project, library->path) || library->is_runtime_home ||
        matches(system_code, library) || matches(never_under_test, library) ||
        came_with(library, program))
        return FOCUS_NONE;
    /* It must not push an installed copy of the user's extension out of the hunt. */
    return extensions == FOCUS_ADDED ? FOCUS_ADDED : FOCUS_OWN;
}

bool focus_pattern_matches(const char *pattern, const struct code *code)
{
    if (pattern[0] == '/' || pattern[0] == '*' || strchr(pattern, '/') == NULL)
        return pattern_matches_file(pattern, code->name, code->path);
    while (strncmp(pattern, "./", 2) == 0 || strncmp(pattern, "../", 3) == 0)
        pattern = strchr(pattern, '/') + 1;
    char *ending = formatted("*/%s", pattern);
    bool is_match = pattern_matches_file(ending, code->name, code->path) ||
                    pattern_matches_file(ending, code->name, code->given_path);
    free(ending);
    return is_match;
}

static bool is_named(const char *patterns, const struct code *code)
{
    for (char pattern[PATTERN_SIZE]; patterns_next(&patterns, pattern);)
        if (focus_pattern_matches(pattern, code))
            return true;
    return false;
}

enum focus_rank focus_rank_of(const struct project *project, const struct code *code)
{
    if (project->patterns != NULL)
        return is_named(project->patterns, code) ? FOCUS_NAMED : FOCUS_NONE;
    if (code->is_program)
        return rank_of_program(project, code);
    if (!code->is_extension)
        return FOCUS_NONE;
    if (is_own_file(project, code->path))
        return FOCUS_OWN;
    return is_bundled_extension(code->path) ? FOCUS_NONE : FOCUS_ADDED;
}
