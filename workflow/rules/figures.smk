rule figures:
    input:
        rules.summarize.output,
        routines_if_any,
        request=plan.request("figures"),
    output:
        index="results/.work/{study}/drawn",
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
    threads: lambda wildcards: plan.cores if plan[wildcards.study].figures is None else 1
    params:
        python=plan.python,
    shell:
        STAGE


# Lets one figure be named as a target.
rule figure:
    input:
        rules.figures.output.folder,
    output:
        "results/{study}/figures/{file}",
    log:
        "logs/figure/{study}-{file}.log",
    localrule: True
    shell:
        "cp {input:q}/{wildcards.file:q} {output:q} 2> {log:q}"
        " || {{ echo 'No such figure. The study has:' $(ls {input:q}) >&2; exit 2; }}"
