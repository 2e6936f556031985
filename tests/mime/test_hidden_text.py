"""Text that is styled out of sight is not read, and all that a person sees is."""

import pytest

from tests.mime.reading import Terms, mail

HIDING_STYLES = [
    "display:none",
    "DISPLAY : None !important; display: block",
    "display:/* a */none",
    "display&#58;none",
    "visibility:hidden",
    "font-size:0",
    "font-size: 0.0em",
    "font-size:1px",
    "font-size:0%",
    "font: 0/0 serif",
    "opacity:0",
    "opacity:.01",
    "max-height:0;overflow:hidden",
    "width:1px; overflow:hidden",
    "position:absolute;left:-9999px",
    "position:absolute;clip:rect(0, 0, 0, 0)",
    "text-indent:-100em",
    "transform:scale(0)",
    "color:transparent",
    "color:rgba(0,0,0,0)",
    "color:#FFF",
    "color:rgb(17,34,51);background:#123",
]
HIDDEN = [
    *(f'seen <div style="{style}">salt <b>pepper</b></div>' for style in HIDING_STYLES),
    "seen <p hidden class=a>salt</p>",
    "se<span style=font-size:0>salt</span>en",
    "seen <font color=white>salt</font>",
    "<body bgcolor=black text=white>seen <td bgcolor=white><font color=#ffffff>salt</font>",
    "<style>.a, #b {display: none}</style>seen <p class='x a'>salt</p><p id=b>pepper</p>",
    "seen <div style='display:none'><p style='display:block;font-size:9px'>salt</p></div>",
    "seen <div style='font-size:0'><p style='font-size:2em'>salt</p></div>",
    "<div style='font-size:0'>salt <p style='font-size:14px'>seen</p> pepper</div>",
    "<p style='visibility:hidden'>salt <i style='visibility:visible'>seen</i></p>",
]
SEEN = [
    "<td style='font-size:0px'>&nbsp;<div style='font-size:13px'><b>seen</b></div></td>",
    "<div style='font-size:0'><p style='font: bold 1rem/0 Arial'>seen</div>",
    "<div style='font-size:0'><p><font size=2></p><p>seen</p></div>",
    "<div style='font-size:0'><table><tr><td>seen</td></tr></table></div>",
    "<style>.a p {font-size: 14px}</style><div class=a style='font-size:0'><p>seen</p></div>",
    "<style>@media (max-width: 9em) {.a {display: block !important}}</style>"
    "<div class=a style='display:none'>seen</div>",
    "<style>@media (max-width: 9em) {.a {display: none}}</style><p class=a>seen</p>",
    "<style>.b .a {display: none}</style><p class=a>seen</p>",
    "<!--[if mso]><style>.a {display: none}</style><![endif]--><p class=a>seen</p>",
    "<div style='font-size:0'>seen",
    "<img style='display:none'>seen</img>",
    "<table><tr><td style='font-size:0'><td>seen</td></td></table>",
    "<table><tr><td><span style='font-size:0'></td><td>seen</span></td></table>",
    "<p style='font-size:0'><div>seen</div></p>",
    "<div style='height:0; line-height:0; mso-font-size:0'>seen</div>",
    "<div style='overflow:hidden; min-height:0; opacity:0.5; font-size:0.8em'>seen</div>",
    "<div style='height:0; overflow:hidden; padding-bottom:56%'>seen</div>",
    "<div style='height:1%; overflow:hidden; font-size:1.5vh'>seen</div>",
    "<body style='display:none'>seen</body>",
    "<td bgcolor=navy><font color=white>seen</font></td>",
    "<b><table bgcolor=navy><tr><td></b><font color=white>seen</font>",
    "<div style='background:#fff url(a.png)'><p style='color:white'>seen</p></div>",
    "<style>.a {background: navy}</style><p class=a style='color:#fff'>seen</p>",
    "<style>:root {background: navy}</style><p style='color:#fff'>seen</p>",
    "<p style='color:#fff'><a href=x>seen</a></p>",
    "<p style='background-clip:text; color:transparent'>seen</p>",
    "<input type=hidden><p aria-hidden=true title='display:none'>seen</p>",
]


@pytest.mark.parametrize("markup", HIDDEN)
def test_hidden_text_is_a_feature_and_no_more(dgm, markup):
    terms = Terms(dgm, mail(markup, "text/html"))
    assert (terms.text, terms["trick"]) == ("seen", ["hidden-text"])


def test_past_the_limit_on_styles_everything_is_read(dgm):
    assert Terms(dgm, mail("<p hidden>salt</p>" + "<br>" * 100_000, "text/html")).text == "salt"


@pytest.mark.parametrize("markup", SEEN)
def test_visible_text_is_never_lost(dgm, markup):
    terms = Terms(dgm, mail(markup, "text/html"))
    assert (terms.text, terms["trick"]) == ("seen", [])
