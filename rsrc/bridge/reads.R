# A note of what R reads, in the kinds of twinsim.cache.watch.

# As they are before watch_reads().
real_path <- base::normalizePath
plain_expand <- base::path.expand
plain_file <- base::file
plain_exists <- base::file.exists

main_process <- Sys.getpid()
# A fork cannot change this process's notes, so it leaves its own in a file.
notes_of_forks <- tempfile("reads-")
noted <- list2env(list(packages = character()))

# Those that were installed from the user's folders.
edited_packages <- local({
  libraries <- .libPaths()[file.exists(file.path(.libPaths(), "twinsim-ready"))]
  basename(list.dirs(libraries[basename(libraries) == "local"], recursive = FALSE))
})

# The versions of those that twinsim has built from a repository.
cran_versions <- function() {
  libraries <- .libPaths()[file.exists(file.path(.libPaths(), "twinsim-ready"))]
  folders <- list.dirs(libraries[basename(libraries) == "cran"], recursive = FALSE)
  folders <- folders[plain_exists(file.path(folders, "DESCRIPTION"))]
  version <- function(folder) read.dcf(file.path(folder, "DESCRIPTION"), "Version")[[1]]
  structure(lapply(folders, version), names = basename(folders))
}

watch_reads <- function() {
  watch <- function(names, ...) {
    for (name in names) prepend_to_base(name, as.call(list(...)))
  }
  # Base R's readers, from source() to readRDS(), all open one of these connections.
  connections <- c("file", "gzfile", "bzfile", "xzfile", "unz")
  watch(connections, note_opened, quote(description), quote(open))
  # Compiled readers, as in data.table, readr and RSQLite, open none, but look the file up first.
  watch(c("normalizePath", "path.expand", "readRenviron"), note_read, quote(path))
  watch("Sys.readlink", note_read, quote(paths))
  watch("file.copy", note_read, quote(from))
  watch("file.append", note_read, quote(file2))
  watch(c("file.info", "file.exists"), note_read, quote(c(...)))
  # These readers go straight to compiled code.
  watch_package("utils", "^unzip$")
  setHook(packageEvent("foreign", "onLoad"), function(...) watch_package("foreign", "^read[.]"))
  watch("dyn.load", note_read, quote(x))
  watch("dir.exists", note_read, quote(paths))
  watch("dir.create", note_paths, "wrote", quote(path))
  watch(c("list.files", "dir", "list.dirs"), note_listed, quote(path), quote(recursive))
  before_pattern <- quote(sub("[^/]*[*?[].*", "", paths))
  watch("Sys.glob", note_listed, before_pattern, quote(grepl("[*].*/", paths)))
  for_user <- as.call(list(is_for_user, quote(parent.frame()), quote(sys.call())))
  watch("Sys.getenv", note_variables, quote(x), for_user)
  watch(c("system", "system2", "pipe"), note_outside, "program", for_user)
  watch("socketConnection", note_outside, "server", for_user)
  watch("url", note, "server", "")
  prepend_to_base("download.file", as.call(list(note, "server", "")), asNamespace("utils"))
  replace_binding("download.file", utils::download.file, as.environment("package:utils"))
}

# Its functions with such names read the file that their first argument names.
watch_package <- function(package, names) {
  home <- asNamespace(package)
  for (name in grep(names, getNamespaceExports(home), value = TRUE)) {
    prepend_to_base(name, as.call(list(note_read, as.name(names(formals(home[[name]]))[1]))), home)
    attached <- paste0("package:", package)
    if (attached %in% search()) replace_binding(name, home[[name]], as.environment(attached))
  }
}

note <- function(kind, subjects) {
  for (subject in subjects) {
    reading <- strtrim(paste(kind, subject), 9000)
    if (is.null(request_state$reads[[reading]])) {
      request_state$reads[[reading]] <- TRUE
      if (Sys.getpid() != main_process) leave_for_main_process(reading)
    }
  }
}

leave_for_main_process <- function(reading) {
  notes <- plain_file(notes_of_forks, "a")
  on.exit(close(notes))
  writeLines(reading, notes)
}

reads_of_forks <- function() {
  if (plain_exists(notes_of_forks)) {
    on.exit(unlink(notes_of_forks))
    readLines(notes_of_forks)
  }
}

# Those of the paths that are not R's own, from the root of the file system.
users_paths <- function(paths) {
  if (!is.character(paths) || !length(paths) || anyNA(paths)) {
    return(character())
  }
  # Not resolved, in case one is a link and comes to lead elsewhere.
  paths <- plain_expand(paths)
  paths <- ifelse(startsWith(paths, "/"), paths, file.path(getwd(), paths))
  for (own in c(R.home(), .libPaths(), tempdir())) paths <- paths[!startsWith(paths, own)]
  paths
}

note_paths <- function(kind, paths) note(kind, users_paths(paths))

note_read <- function(paths) {
  if (is.character(paths)) note_paths("file", setdiff(paths, c("", "stdin")))
}

note_opened <- function(path, open) {
  if (!is.character(path) || length(path) != 1 || path %in% c("", "stdin")) {
    return()
  }
  if (grepl("^(https?|ftps?)://", path)) {
    return(note("server", ""))
  }
  path <- sub("^file://", "", path)
  # A connection that is made with no mode may yet be opened for either.
  kinds <- if (grepl("^[wa]", open[1])) "wrote" else c("file", if (grepl("^r", open[1])) "opened")
  for (kind in kinds) note_paths(kind, path)
}

note_listed <- function(paths, recursive) note_paths(if (any(recursive)) "tree" else "list", paths)

# A call is a package's own only if that package makes it by name. One that it makes as `FUN` was
# handed to it, as in sapply(names, Sys.getenv).
is_for_user <- function(caller, call) {
  home <- topenv(caller)
  is_by_name <- grepl("(Sys.getenv|system2?|pipe|socketConnection)$", deparse(call[[1]])[1])
  identical(home, globalenv()) || environmentName(home) %in% edited_packages || !is_by_name
}

note_variables <- function(names, for_user) {
  if (for_user) {
    if (!length(names)) note("variables", "")
    note("env", if (length(names)) names else names(Sys.getenv()))
  } else {
    note("library-env", names)
  }
}

# A package runs programs and opens sockets for ends of its own, such as counting the cores.
note_outside <- function(kind, for_user) {
  callers <- vapply(sys.calls(), call_name, "")
  if (!any(c("loadNamespace", "detectCores", "Sys.timezone", "Sys.which") %in% callers)) {
    note(if (for_user) kind else "unseen", "")
  }
}

note_packages <- function() {
  for (package in setdiff(loadedNamespaces(), c(noted$packages, "base"))) {
    noted$packages <- c(noted$packages, package)
    note("package", package)
    note("installed", file.path(getNamespaceInfo(package, "path"), "DESCRIPTION"))
  }
}

# What tells one installation of a package from another. Each has the time when it was built.
package_state <- function(package) {
  description <- system.file("DESCRIPTION", package = package)
  if (nzchar(description)) toString(read.dcf(description, c("Version", "Built"))) else "missing"
}
