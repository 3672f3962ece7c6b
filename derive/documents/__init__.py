"""From files to prose, formulas and directives, each with its place."""

from derive.documents.files import decode, load, text_source
from derive.documents.markup import Directive, Document, FormulaSpan, read_document
from derive.documents.titles import title_of
