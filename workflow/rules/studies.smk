# Lets one study be named as a target, unless a rule has its name.
for study in plan.studies:
    if not plan.workflow.has_rule(study):

        rule:
            name:
                study
            input:
                expand([CHECKED, DRAWN], study=study),
