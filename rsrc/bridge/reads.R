# A note of what R reads, in the kinds of twinsim.cache.hooks.

# As they are before watch_reads().
real_path <- base::normalizePath
plain_expand <- base::path.expand
plain_getenv <- base::Sys.getenv
first_variables <- unclass(Sys.getenv())

# Those that were installed from the user's folders.
edited_packages <- local({
  libraries <- .libPaths()[file.exists(file.path(.libPaths(), "twinsim-ready"))]
  basename(list.dirs(libraries, recursive = FALSE))
})

watch_reads <- function() {
  watch <- function(names, ...) {
    for (name in names) prepend_to_base(name, as.call(list(...)))
  }
  # Base R's readers, from source() to readRDS(), all open one of these connections.
  watch(c("file", "gzfile", "bzfile", "xzfile", "unz"), note_read, quote(description), quote(open))
  # Compiled readers, as in data.table, readr and RSQLite, open none, but look the file up first.
  watch(c("normalizePath", "path.expand", "readRenviron"), note_read, quote(path))
  watch(c("file.info", "file.exists"), note_read, quote(c(...)))
  # These readers go straight to compiled code.
  watch_package("utils", "^unzip$")
  setHook(packageEvent("foreign", "onLoad"), function(...) watch_package("foreign", "^read[.]"))
  watch("dyn.load", note_read, quote(x))
  watch("dir.exists", note_read, quote(paths))
  watch("dir.create", note_read, quote(path), "w")
  watch(c("list.files", "dir", "list.dirs"), note_listed, quote(path), quote(recursive))
  before_pattern <- quote(sub("[^/]*[*?[].*", "", paths))
  watch("Sys.glob", note_listed, before_pattern, quote(grepl("[*].*/", paths)))
  watch("Sys.getenv", note_variables, quote(x), quote(parent.frame()))
  watch("system", note, "program", quote(command))
  watch("system2", note, "program", quote(paste(c(command, args), collapse = " ")))
  watch("pipe", note, "program", quote(description))
  watch(c("url", "socketConnection"), note, "server", "")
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
  # Packages run programs to learn about the system when they are loaded.
  if (kind != "program" || !"loadNamespace" %in% vapply(sys.calls(), call_name, "")) {
    for (subject in subjects) assign(strtrim(paste(kind, subject), 9000), TRUE, request_state$reads)
  }
}

note_paths <- function(kind, paths) {
  if (!is.character(paths) || !length(paths) || anyNA(paths)) {
    return()
  }
  # Not resolved, in case one is a link and comes to lead elsewhere.
  paths <- plain_expand(paths)
  paths <- ifelse(startsWith(paths, "/"), paths, file.path(getwd(), paths))
  for (own in c(R.home(), .libPaths(), tempdir())) paths <- paths[!startsWith(paths, own)]
  note(kind, paths)
}

note_read <- function(paths, open = "") {
  if (is.character(paths)) {
    note_paths(if (grepl("^[wa]", open[1])) "wrote" else "file", setdiff(paths, c("", "stdin")))
  }
}

note_listed <- function(paths, recursive) note_paths(if (any(recursive)) "tree" else "list", paths)

note_variables <- function(names, caller) {
  home <- topenv(caller)
  if (identical(home, globalenv()) || environmentName(home) %in% edited_packages) {
    note("env", if (length(names)) names else names(Sys.getenv()))
    now <- if (length(names)) plain_getenv(names, NA, FALSE)
    if (length(now) && !identical(now, unname(first_variables[names]))) note("set", "")
  }
}
