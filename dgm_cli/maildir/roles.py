"""What a mail folder is for, going by the names that servers and clients give it."""

import base64
import re
import unicodedata
from enum import StrEnum
from functools import cache, lru_cache


class Role(StrEnum):
    INBOX = "inbox"
    JUNK = "junk"
    SENT = "sent"
    TRASH = "trash"
    DRAFTS = "drafts"  # and whatever else the user wrote and has not sent
    VIEW = "view"  # shows mail that is in other folders too, as Gmail's All Mail does


_NAMES = {
    Role.INBOX: """
        inbox, posteingang, boîte de réception, bandeja de entrada, recibidos, posta in arrivo,
        caixa de entrada, postvak in, inkorg, inkorgen, indbakke, innboks, saapuneet, postilaatikko,
        odebrane, doručená pošta, beérkező levelek, gelen kutusu, входящие, вхідні, εισερχόμενα,
        收件箱, 收件匣, 收件夹, 受信トレイ, 受信箱, 받은편지함""",
    Role.JUNK: """
        junk, spam, spams, bulk, junk mail, junk email, spam mail, bulk mail, junk messages,
        caughtspam, spambox, spamverdacht, unerwünscht, indésirables,
        courrier indésirable, éléments indésirables, pourriel, pourriels, no deseado,
        correo no deseado, correo basura, posta indesiderata, indesiderata, lixo eletrônico,
        lixo electrónico, ongewenst, ongewenste email, ongewenste post, skräppost,
        uønsket post, uønsket mail, søppelpost, roskaposti, wiadomości śmieci, niechciane,
        nevyžádaná pošta, nevyžiadaná pošta, levélszemét, gereksiz, gereksiz eposta, önemsiz,
        istenmeyen, спам, нежелательная почта, небажана пошта, ανεπιθύμητα, דואר זבל,
        البريد العشوائي, الرسائل غير المرغوب فيها, thư rác, 垃圾邮件, 垃圾郵件, 垃圾信件,
        垃圾信件匣, 垃圾邮件箱, 迷惑メール, 스팸, 스팸함, 스팸편지함, 스팸메일함, 정크 메일""",
    Role.SENT: """
        sent, sent mail, sent items, sent messages, gesendet, gesendete elemente, gesendete objekte,
        gesendete nachrichten, envoyés, messages envoyés, éléments envoyés, enviados, enviado,
        elementos enviados, enviadas, itens enviados, emails enviados, correio enviado, inviata,
        inviati, posta inviata, verzonden, verzonden items, verzonden berichten, skickat, skickade,
        sendt, sendt post, sendte elementer, lähetetyt, wysłane, elementy wysłane, odeslané,
        odeslaná pošta, elküldött elemek, elküldött levelek, gönderilmiş öğeler,
        gönderilmiş postalar, отправленные, надіслані, απεσταλμένα, פריטים שנשלחו, البريد المرسل,
        已发送, 已发送邮件, 已发邮件, 寄件備份, 已傳送, 送信済み, 送信済みメール, 送信済みアイテム,
        送信済みトレイ, 보낸편지함, 보낸메일함""",
    Role.TRASH: """
        trash, bin, wastebasket, deleted, deleted items, deleted messages, expunged, papierkorb,
        gelöscht, gelöschte elemente, gelöschte objekte, corbeille, éléments supprimés, papelera,
        elementos eliminados, cestino, posta eliminata, lixeira, lixo, itens excluídos,
        itens eliminados, prullenbak, prullenmand, verwijderde items, papperskorg, papperskorgen,
        borttaget, papirkurv, slettet post, slettede elementer, roskakori, poistetut, kosz,
        elementy usunięte, koš, odstraněná pošta, kuka, törölt elemek, çöp kutusu, silinmiş öğeler,
        корзина, удалённые, кошик, видалені, κάδος απορριμμάτων, אשפה, المهملات, thùng rác, 已删除,
        已删除邮件, 已刪除, 刪除的郵件, 垃圾桶, 废件箱, 废纸篓, 回收站, ゴミ箱, ごみ箱,
        削除済みアイテム, 휴지통, 지운편지함""",
    Role.DRAFTS: """
        draft, drafts, templates, outbox, unsent messages, chat, chats, entwurf,
        entwürfe, vorlagen, postausgang, brouillon, brouillons, modèles, boîte d'envoi, borrador,
        borradores, bandeja de salida, bozza, bozze, posta in uscita, rascunho, rascunhos,
        concepten, postvak uit, utkast, kladder, luonnokset, robocze, kopie robocze, wersje robocze,
        koncepty, piszkozatok, taslaklar, черновики, исходящие, чернетки, πρόχειρα, טיוטות,
        المسودات, 草稿, 草稿箱, 草稿匣, 草稿夹, 发件箱, 寄件匣, 下書き, 送信トレイ, 임시보관함""",
    Role.VIEW: """
        all mail, important, starred, flagged, alle nachrichten, wichtig, markiert,
        tous les messages, suivis, importants, todos, importante, importantes, destacados,
        tutti i messaggi, importanti, speciali, todos os emails, todo o correio, com estrela,
        alle email, belangrijk, met ster, вся почта, важное, помеченные, 所有邮件, 全部郵件, 重要,
        重要邮件, 已加星标, 已加星號, すべてのメール, スター付き, 전체보관함""",
}
# The folder that holds a provider's own folders, as in `[Gmail]/Spam` and `INBOX.Spam`.
_NAMESPACE = re.compile(r"(?i)\.?(?:(?:inbox|\[[^\]]*+\])[./])*+")


def role_of(name: str) -> Role | None:
    """Of a folder directly in an account. The name may be as it is on disk, such as `.Junk`."""
    name = readable_name(name).removesuffix(".mbox")
    return _roles().get(name_key(_NAMESPACE.sub("", name, count=1)))


@lru_cache(maxsize=256)
def is_junk_name(name: str) -> bool:
    """Of a label or a folder: the junk folder's name, or one that ends in it, as `Old spam`."""
    last_word = re.split("[./ ]", name.removesuffix(".mbox"))[-1]
    return Role.JUNK in (role_of(name), role_of(last_word))


def name_key(name: str) -> str:
    """The same however a name is accented, capitalised, spaced or hyphenated."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def readable_name(name: str) -> str:
    """Decode IMAP's spelling (RFC 3501, 5.1.3). A name that is not spelled so stays as it is."""

    def decoded(run: re.Match[str]) -> str:
        return base64.b64decode(run[1] + "==", altchars=b"+,").decode("utf-16-be") or "&"

    try:
        return re.sub(r"&([A-Za-z0-9+,]*+)-", decoded, name)
    except ValueError:
        return name


@cache
def _roles() -> dict[str, Role]:
    return {name_key(name): role for role, names in _NAMES.items() for name in names.split(",")}
