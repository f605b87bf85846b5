# How many patients does a trial need to show that a treatment changes the slope over time?
#
# Each patient has an intercept and a slope of their own, and is seen at five visits. A tenth of
# those who are left drop out before each later visit.

draw <- function(per_arm, effect, sd_slope) {
  patients <- 2 * per_arm
  id <- rep(seq_len(patients), each = 5)
  t <- rep(0:4, patients)
  arm <- as.numeric(id > per_arm)
  intercept <- rnorm(patients)
  slope <- sd_slope * (0.3 * intercept + sqrt(1 - 0.3^2) * rnorm(patients))
  y <- intercept[id] + (slope[id] + effect * arm) * t + rnorm(length(id))
  last_visit <- rgeom(patients, 0.1)
  y[t > last_visit[id]] <- NA
  list(id = id, t = t, arm = arm, y = y)
}
