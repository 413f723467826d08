"""Small model-written catalogues with typed columns. Their models have no encoder, and so go by the words."""

import csv
import io

import pytest

import tscr

FURNITURE = """\
id,title,category,colour,Price (EUR),old_price,Width (cm),Height (cm),weight_kg,rating,washable
s1,Linen sofa,Living room,Grey,900,1100,180,80,40,4.2,yes
s2,Leather sofa,Living room,Black,2400,,220,85,70,4.8,no
s3,Corner sofa,Living room,Blue,1500,,260,80,90,3.9,yes
s4,Corner sofa XL,Living room,Grey,1900,,300,80,110,4.4,yes
s5,Compact sofa,Living room,Blue,450,,,75,30,4.0,no
c1,Sofa cover,Living room,Grey,40,,180,,1,4.1,yes
c2,Cover for 3-seat sofa,Living room,Red,60,80,220,,1.5,3.5,yes
d1,Oak desk,Office,,320,,120,74,25,4.6,no
d2,Corner desk,Office,Black,280,350,160,74,30,4.1,no
d3,Folding desk,Office,Red,90,,80,70,8,3.2,no
t1,Coffee table,Living room,Black,120,,90,45,10,4.3,no
t2,Round coffee table,Living room,Grey,180,,70,40,9,4.5,no
t3,Dining table,Kitchen,,700,,200,75,45,4.7,no
"""
FILMS = """\
id,title,year,runtime,genre,rating,votes,director,star,certificate
1,Night Train,1958,95 min,"Thriller, Crime",8.2,"120,000",Ann Kessler,Tom Varga,PG
2,Paper Moons,1984,101 min,"Comedy, Romance",7.1,"45,000",Ann Kessler,Mia Sorel,PG
3,The Cellar,1994,88 min,Horror,6.4,"30,500",Bo Lindqvist,Tom Varga,R
4,Far Orbit,1999,142 min,"Sci-Fi, Thriller",8.6,"1,400,000",Bo Lindqvist,Ann Kessler,PG-13
5,Tin Friends,2005,81 min,"Animation, Comedy, Family",7.8,"600,000",Cy Okafor,Mia Sorel,G
6,The Comedy,2012,94 min,Drama,5.9,"8,000",Cy Okafor,Tom Varga,R
7,Last Laugh Club,2012,110 min,Comedy,6.9,"52,000",Ann Kessler,Mia Sorel,PG-13
8,Salt Roads,2019,165 min,"Drama, Western",7.7,"210,000",Bo Lindqvist,Cy Okafor,R
9,Untitled Reel,,,,,,,,
10,300,2006,117 min,Action,7.6,"800,000",Cy Okafor,Tom Varga,R
"""
HOTELS = """\
id,title,type,area,pricerange,stars,parking,internet,minGuests,maxGuests
h1,Acorn Lodge,guesthouse,north,cheap,3,yes,yes,1,2
h2,Bridge Inn,hotel,centre,expensive,4,no,yes,1,4
h3,Cedar Court,guesthouse,south,moderate,4,yes,no,2,6
h4,Dove Rooms,hotel,north,moderate,2,yes,yes,4,8
"""
PHONES = """\
id,title,品牌,价格（元）,内存,重量(克),上市年份,是否支持5G
p1,星河 A1,华为,1999,8GB,180,2022,否
p2,星河 B2,华为,3500,12GB,205,2024,是
p3,远航 C3,小米,2600,12GB,190,2023,是
p4,远航 D4,苹果,6999,8GB,170,2025,是
"""


def trained(table):
    return tscr.train(items=list(csv.DictReader(io.StringIO(table))))


@pytest.fixture(scope="session")
def furniture():
    return trained(FURNITURE)


@pytest.fixture(scope="session")
def cinema():
    return trained(FILMS)


@pytest.fixture(scope="session")
def hotels():
    return trained(HOTELS)


@pytest.fixture(scope="session")
def phones():
    return trained(PHONES)


@pytest.fixture(scope="session")
def chat():
    """Makes messages of turns that are joined by ` // `. Those that start with `>` are the assistant's."""

    def messages(text):
        turns = text.split(" // ")
        return [{"role": "assistant" if turn[0] == ">" else "user", "content": turn.lstrip(">")} for turn in turns]

    return messages


@pytest.fixture(scope="session")
def talk():
    """Gives the replies to a user's turns, which are joined by ` // `. Only some `keys` of each may be passed back."""

    def replies(recommend, text, top_k=3, keys=None):
        messages, turns = [], []
        for content in text.split(" // "):
            messages.append({"role": "user", "content": content})
            turns.append(recommend.reply(messages, top_k=top_k))
            messages.append({key: value for key, value in turns[-1].items() if not keys or key in keys})
        return turns

    return replies
