"""What a column's name says about it."""

import re


def _any_word(words: str) -> re.Pattern[str]:
    """Whole words, also between underscores and digits."""
    return re.compile(rf"(?<![^\W\d_])({words})s?(?![^\W\d_])", re.IGNORECASE)


IDENTIFIER = re.compile(
    r"(.*[ _.-])?(id|#|barcode|uuid)|(?-i:\w*[a-z]I[Dd])|unnamed: 0(\.\d)?|number"
    r"|(row|run|sample|trial|experiment|expt?|obs|entry|index|idx|no|nr|serial|probe|versuch"
    r"|std|standard(?=.?order)|order|lfd\.? ?nr)([ _.-]*(number|no|nr|num|index|order|name))?\.?",
    re.IGNORECASE,
)
DESIGN_RECORD = re.compile(
    r"(std|run)[ _.]?order|centerpt|pttype|rep(licate|etition)?[ _.]*(no\.?|number|#)?",
    re.IGNORECASE,
)
BOOKKEEPING = re.compile(
    r"status|state|flag|outlier|(ex|in)cluded?|blocks?|seed|fold", re.IGNORECASE
)
LABEL = _any_word("lot|batch|code|barcode|plate|well|vial|name|serial")
REMARK = _any_word("note|comment|remark|description|bemerkung|bemerkungen|kommentar")
SETTING = _any_word(
    "day|week|month|year|hour|minute|second|min|time|age|cycle|pass|passes|epoch|layer|depth"
    "|dose|temp|temperature|ph|conc|concentration|tag|zeit|jour|d[ií]a"
)
DATE = _any_word("date|datetime|timestamp|datum|fecha")
CHOICE = _any_word("ligand|solvent|catalyst|base|additive|reagent|material|strain|method|smiles")
RESULT = _any_word(
    "yield|yld|conversion|selectivity|response|result|outcome|target|objective|score|loss"
    "|accuracy|efficiency|purity|impurity|impurities|titer|titre|ausbeute|rendement|rendimiento|^y$"
)
MEASURE = _any_word(
    "ton|tof|turnover|cost|price|viscosity|stability|strength|hardness|toughness|impurity|error"
    "|rmse|latency|runtime|throughput|measured|rep|replicate|reading|ee|e.factor|sty"
)
SURE_RESULT = re.compile(
    r"(yield|yld|conversion|selectivity|result|outcome|ausbeute)[ _]?([(\[]?%[)\]]?)?",
    re.IGNORECASE,
)
NUMBERED_RESULT = re.compile(r"(y|response|output|objective)[ _]?\d", re.IGNORECASE)
REPLICATE = re.compile(
    r"(.*[ _])?(rep(licate|eat|l)?|trial|reading|measurement)[ _.#-]*\d+.*", re.IGNORECASE
)
TEMPERATURE = _any_word("temp|temperature|temperatur|temperatura|température|^t$|°c")
CASE_MATTERS = _any_word("smiles|genotype|allele|formula|unit")
_ERROR = r"sd|std|stdev|stddev|se|sem|err|error|sigma|unc|uncertainty|±|\+/-"
_BARE_ERROR = r"sd|sem|std?\.? ?dev\.?|±|\+/-"


def is_error_of(name: str, other: str) -> bool:
    """As "yield_sd" and "SD yield" are of "yield (%)"."""
    name, other = (re.sub(r" ?[(\[][^)\]]*[)\]]$", "", each).lower() for each in (name, other))
    stem = re.escape(re.sub(r"[ _.](mean|avg)$|^(mean|avg)[ _.]", "", other))
    return bool(
        re.fullmatch(rf"{stem}[ _.-]+({_ERROR})|({_ERROR})[ _.-]+{stem}|{_BARE_ERROR}", name)
    )


def is_named_as_result(name: str) -> bool:
    """A single letter is no hint, since y is as often a coordinate."""
    return len(name) > 1 and bool(RESULT.search(name) or MEASURE.search(name))
