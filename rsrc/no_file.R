# A study with no R file of its own loads this one, so that R can run the methods that have a `fit`.
