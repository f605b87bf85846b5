rule figures:
    """Draw a study's figures, and word its findings."""
    input:
        summarized=SUMMARIZED,
        replicates=REPLICATES,
        routines=routines_if_any,
        read=plan.reads(DRAWN),
    output:
        made=DRAWN,
        folder=report(
            directory("results/.work/{study}/figures"),
            patterns=["{name}.png"],
            caption="../report/figure.rst",
            category="{study}",
            subcategory="Figures",
            labels={"figure": "{name}"},
        ),
    log:
        "logs/figures/{study}.log",
    threads: figure_threads
    resources:
        **plan.resources(),
    params:
        **plan.params(DRAWN),
    shell:
        python_job("figures --study {wildcards.study:q}")


# Lets one figure be named as a target. The rule above has already put it in its place.
rule figure:
    input:
        rules.figures.output.folder,
    output:
        update("results/{study}/figures/{file}"),
    log:
        "logs/figure/{study}-{file}.log",
    localrule: True
    shell:
        "ls {input:q}/{wildcards.file:q} > {log:q} 2>&1"
        " || {{ echo 'No such figure. The study has:' $(ls {input:q}) >&2; exit 1; }}"
