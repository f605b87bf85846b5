# Installs packages from a CRAN-like repository, with those that they need and R lacks.
# Arguments: the library, the repository, and the packages, each as NAME or NAME=VERSION.

arguments <- commandArgs(trailingOnly = TRUE)
target <- arguments[1]
repository <- arguments[2]
requests <- strsplit(arguments[-(1:2)], "=", fixed = TRUE)
pinned <- structure(vapply(requests, `[`, "", 2), names = vapply(requests, `[`, "", 1))

sources <- contrib.url(repository, "source")
available <- available.packages(sources, filters = c("R_version", "OS_type", "duplicates"))
if (!nrow(available)) stop(repository, " cannot be reached, or lists no packages", call. = FALSE)

# A repository keeps a version that is no longer the latest under Archive/NAME/.
download <- function(name) {
  latest <- if (name %in% rownames(available)) available[name, "Version"] else NA
  version <- if (is.na(pinned[name])) latest else pinned[[name]]
  if (is.na(version)) stop(repository, " has no package `", name, "` for this R", call. = FALSE)
  file <- sprintf("%s_%s.tar.gz", name, version)
  folder <- if (identical(version, latest)) {
    available[name, "Repository"]
  } else {
    paste(sources, "Archive", name, sep = "/")
  }
  saved <- file.path(tempdir(), file)
  download.file(paste(folder, file, sep = "/"), saved, mode = "wb", quiet = TRUE)
  saved
}

# An archived version may need other packages than the latest does, so its own file is read.
needs_of <- function(name, archive) {
  description <- file.path(name, "DESCRIPTION")
  untar(archive, description, exdir = tempdir())
  fields <- read.dcf(file.path(tempdir(), description), c("Depends", "Imports", "LinkingTo"))
  entries <- unlist(strsplit(fields[!is.na(fields)], ","))
  setdiff(trimws(sub("[(].*", "", entries)), c("R", ""))
}

is_installed <- function(name) nzchar(system.file(package = name))

install <- function(name) {
  if (is_installed(name)) {
    return()
  }
  archive <- download(name)
  for (needed in needs_of(name, archive)) install(needed)
  install.packages(archive, target, repos = NULL, type = "source", INSTALL_opts = "--no-docs")
  if (!is_installed(name)) stop("`", name, "` could not be built", call. = FALSE)
}

install(names(pinned)[1])
