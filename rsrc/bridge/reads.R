# A note of the files that R reads.

# Base R's readers, from source() to readRDS(), all open one of these connections.
watch_reads <- function() {
  for (name in c("file", "gzfile", "bzfile", "xzfile")) {
    prepend_to_base(name, as.call(list(note_read, quote(description), quote(open))))
  }
  # Compiled readers, as in data.table, readr and haven, open none, but look the file up first.
  prepend_to_base("normalizePath", as.call(list(note_read, quote(path))))
  prepend_to_base("file.info", as.call(list(note_read, quote(c(...)))))
}

real_path <- base::normalizePath # as it is before watch_reads()

note_read <- function(path, open = "") {
  if (!is.character(path) || length(path) != 1 || grepl("^[wa]", open[1])) {
    return()
  }
  if (file.exists(path) && !dir.exists(path)) {
    # Under its own name too, in case that is a link and comes to lead elsewhere.
    named <- path.expand(path)
    if (!startsWith(named, "/")) named <- file.path(getwd(), named)
    path <- real_path(path)
    own <- paste0(real_path(c(R.home(), .libPaths(), tempdir()), mustWork = FALSE), "/")
    if (!any(startsWith(path, c(own, "/dev/", "/proc/", "/sys/", "/etc/")))) {
      request_state$files <- union(request_state$files, c(path, named))
    }
  }
}
