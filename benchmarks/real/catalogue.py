"""The models, by kind: those that rules may be tuned on, and those held out. README.md credits the data."""

from collections.abc import Callable

import pandas as pd

from .fitting import Series, Table

Prepare = Callable[[pd.DataFrame], pd.DataFrame]


def spaced(columns: str, first: str, step: str) -> Prepare:
    """Columns (a regular expression) of a table that is in order of time, with their dates."""
    return lambda data: data.filter(regex=columns).set_axis(pd.date_range(first, periods=len(data), freq=step))


def daily(column: str, date: str, first: str, last: str, step: str = "D") -> Prepare:
    """One series between two years. A day with no value, such as a holiday, repeats the one before."""
    return lambda data: data.set_index(pd.to_datetime(data[date]))[[column]].loc[first:last].asfreq(step).ffill()


def wide(data: pd.DataFrame, dates: pd.Series, series: str, value: str, how: str = "sum") -> pd.DataFrame:
    """Dates by series, for the series that have a value at every date."""
    return data.dropna(subset=value).pivot_table(value, dates, series, aggfunc=how).dropna(axis=1)


def events(dates: pd.Series, series: pd.Series, step: str, ranks: slice) -> pd.DataFrame:
    """Events counted by whole period, for the series with these ranks by number of events."""
    counts = pd.crosstab(dates.dt.tz_localize(None).dt.normalize(), series).resample(step).sum()
    return counts.iloc[1:-1][series.value_counts().index[ranks]]


def day(data: pd.DataFrame) -> pd.Series:
    return pd.to_datetime(data[["year", "month", "day"]], errors="coerce")


def flown(flights: pd.DataFrame) -> pd.DataFrame:
    return flights.assign(date=day(flights), weekday=day(flights).dt.day_name()).dropna(subset="arr_delay")


def carrier_delays(flights: pd.DataFrame) -> pd.DataFrame:
    return wide(flights, day(flights), "carrier", "dep_delay", "mean")


def cancellations(flights: pd.DataFrame) -> pd.DataFrame:
    cancelled = flights[flights["dep_time"].isna()]
    return events(day(cancelled), cancelled["dest"], "D", slice(5, 45))


def state_births(births: pd.DataFrame) -> pd.DataFrame:
    # The largest count of each date, since impossible dates were rolled over into the next month.
    recent = births[births["year"] >= 1983]
    return wide(recent, pd.to_datetime(recent["date"]).dt.tz_localize(None), "state", "births", "max")


def industry_jobs(jobs: pd.DataFrame) -> pd.DataFrame:
    # Industries of one level of detail, so that none contains another.
    jobs = jobs[jobs["Series_ID"].str.fullmatch(r"CEU\d{4}[1-9]00001") & (jobs["Month"] >= "1990")]
    return wide(jobs, pd.to_datetime(jobs["Month"], format="%Y %b"), "Series_ID", "Employed")


def searches(stops: pd.DataFrame) -> pd.DataFrame:
    stops = stops.dropna(subset="personSearch")
    return stops.assign(hour=pd.to_datetime(stops["date"]).dt.hour, precinct=stops["policePrecinct"].astype(str))


def previous_seasons(batting: pd.DataFrame) -> pd.DataFrame:
    batting = batting.query("year >= 1950 and ab > 0").sort_values(["year", "stint"])
    before = batting.groupby("id")[["hr", "ab"]].cumsum() - batting[["hr", "ab"]]
    return batting.assign(career_rate=before["hr"] / (before["ab"] + 100), career_at_bats=before["ab"])


def previous_years(counties: pd.DataFrame) -> pd.DataFrame:
    counties = counties.sort_values("year").assign(residents=counties["popul"] / 10_000)
    before = counties.groupby("countyid")[["murders", "residents"]].cumsum() - counties[["murders", "residents"]]
    return counties.assign(past_rate=(before["murders"] + 1) / (before["residents"] + 2)).query("year > 1982")


def previous_choice(purchases: pd.DataFrame) -> pd.DataFrame:
    purchases = purchases.rename(columns=lambda name: name.removeprefix("Tuna.").replace(".", "_"))
    return purchases.assign(previous=purchases.groupby("hid")["choice"].shift())


def common_storms(storms: pd.DataFrame) -> pd.DataFrame:
    common = storms[storms.groupby("status")["status"].transform("size") > 1000]
    return common.assign(storm=common["name"] + common["year"].astype(str))


# fmt: off
TUNE: dict[str, list[Table | Series]] = {
    "symmetric": [
        Table("concrete", "modeldata/concrete", "regression", "compressive_strength",
              "age cement water blast_furnace_slag superplasticizer fly_ash coarse_aggregate fine_aggregate"),
        Table("exam-scores", "mlmRev/Chem97", "regression", "score", "gcsescore gender age", "gender", unit="school"),
        Table("vocabulary", "carData/GSSvocab", "regression", "vocab",
              "educ age nativeBorn year gender ageGroup", "ageGroup"),
        Table("computer-prices", "Ecdat/Computers", "regression", "price",
              "ram speed hd trend screen premium cd multi", "cd", test_rows=600),
        Table("test-scores", "AER/CollegeDistance", "regression", "score",
              "education ethnicity fcollege gender wage tuition region", "region"),
        Table("working-hours", "Ecdat/Workinghours", "regression", "hours",
              "child5 age income education child13 mortgage occupation", "occupation"),
        Table("maths-scores", "nlme/MathAchieve", "regression", "MathAch", "SES MEANSES Minority Sex", "Sex",
              unit="School"),
        Table("race-times", "mosaicData/TenMileRace", "regression", "net", "sex age", "sex"),
        Table("food-budgets", "Ecdat/BudgetFood", "regression", "wfood", "totexp size age town sex", "town"),
    ],
    "skewed": [
        Table("diamond-prices", "ggplot2/diamonds", "regression", "price",
              "carat clarity color cut depth table", "cut", loss="gamma", states_loss=True),
        Table("wages", "AER/CPS1988", "regression", "wage",
              "education experience parttime smsa region ethnicity", "region"),
        Table("house-prices", "modeldata/ames", "regression", "Sale_Price",
              "Gr_Liv_Area Neighborhood Total_Bsmt_SF Year_Built Garage_Cars Overall_Cond Lot_Area House_Style",
              "House_Style", loss="gamma"),
        Table("hotel-rates", "modeldata/hotel_rates", "regression", "avg_price_per_room",
              "arrival_date_num reserved_room_type market_segment lead_time meal adults children customer_type",
              "market_segment", loss="gamma", states_loss=True),
        Table("loan-amounts", "openintro/loans_full_schema", "regression", "loan_amount",
              "annual_income term loan_purpose verified_income homeownership total_credit_limit", "homeownership"),
        Table("sacramento-prices", "modeldata/Sacramento", "regression", "price",
              "sqft longitude latitude beds baths type", loss="gamma"),
        Table("air-fares", "wooldridge/airfare", "regression", "fare", "dist bmktshr passen year", "year",
              loss="gamma", unit="id"),
        Table("incomes", "stevedata/gss_wages", "regression", "realrinc",
              "wrkstat educcat age prestg10 gender occrecode maritalcat", "gender"),
    ],
    "counts": [
        Table("home-runs", "plyr/baseball", "regression", "hr / ab", "career_rate career_at_bats year lg", "lg",
              previous_seasons, loss="poisson", states_loss=True, exposure="ab", unit="id"),
        Table("county-murders", "wooldridge/countymurders", "regression", "murders / residents",
              "past_rate density rpcincmaint rpcpersinc perc2029 percmale year", None, previous_years,
              loss="poisson", states_loss=True, exposure="residents", unit="countyid"),
        Table("german-doctor-visits", "COUNT/rwm5yr", "regression", "docvis",
              "age female outwork hhninc educ kids married", "outwork", loss="poisson", unit="id"),
        Table("elderly-doctor-visits", "AER/NMES1988", "regression", "visits",
              "chronic health insurance school adl region gender age", "region", loss="poisson"),
        Table("medicaid-visits", "AER/Medicaid1986", "regression", "visits",
              "health1 access children age school gender program", "gender", loss="poisson", states_loss=True),
        Table("hospital-days", "COUNT/azpro", "regression", "los", "procedure admit age75 sex", "sex",
              loss="poisson", states_loss=True),
        Table("children", "wooldridge/fertil2", "regression", "children", "age evermarr educ urban electric tv",
              "urban", loss="poisson"),
    ],
    "mostly zeros": [
        Table("pharmacy-visits", "Ecdat/VietNamI", "regression", "pharvis",
              "illness illdays insurance age lnhhexp sex educ", "sex", loss="poisson", unit="commune"),
        Table("recent-consultations", "AER/DoctorVisits", "regression", "visits",
              "reduced illness health age gender income private", "gender", loss="poisson"),
        Table("arrests", "wooldridge/crime1", "regression", "narr86",
              "pcnv inc86 ptime86 qemp86 tottime durat born60", "born60", loss="poisson"),
        Table("tobacco-budgets", "Ecdat/Tobacco", "regression", "stobacco",
              "lnx age nadults occupation nkids region", "region", loss="poisson"),
    ],
    "heavy tails": [
        Table("flight-delays", "nycflights13/flights", "regression", "arr_delay",
              "hour month carrier weekday origin distance", "origin", flown),
        Table("medical-costs", "sampleSelection/RandHIE", "regression", "meddol",
              "xage disea physlm mhi coins female income site", "female", loss="poisson", unit="zper"),
        Table("net-assets", "wooldridge/k401ksubs", "regression", "nettfa", "inc pira age e401k marr fsize", "pira"),
        Table("check-times", "modeldata/check_times", "regression", "check_time",
              "r_size src_size imports depends doc_size suggests ns_import data_size Roxygen", "Roxygen",
              loss="poisson"),
        Table("gifts", "wooldridge/charity", "regression", "gift",
              "propresp avggift giftlast weekslast resplast mailsyear", "resplast", loss="poisson"),
        Table("injury-weeks", "wooldridge/injury", "regression", "durat",
              "totmed hosp injtype age prewage male married", "hosp", loss="poisson"),
    ],
    "balanced": [
        Table("votes", "stevedata/TV16", "binary", "votetrump",
              "pid7na ideo racef bornagain collegeed age female famincr", "collegeed"),
        Table("own-insurance", "Ecdat/HI", "binary", "whi == 'yes'",
              "whrswk hhi education husby experience kidslt6 region", "region"),
        Table("cell-segments", "modeldata/cells", "binary", "`class` == 'PS'",
              "fiber_width_ch_1 total_inten_ch_2 avg_inten_ch_1 convex_hull_area_ratio_ch_1 area_ch_1 avg_inten_ch_4"),
        Table("bad-credit", "modeldata/credit_data", "binary", "Status == 'bad'",
              "Records Job Seniority Income Amount Home Price Assets Expenses", "Home", linear=True),
        Table("well-switching", "carData/Wells", "binary", "switch == 'yes'",
              "arsenic distance education association", "association"),
        Table("third-child", "AER/Fertility", "binary", "morekids == 'yes'",
              "age work hispanic gender1 gender2", "gender1"),
        Table("benefit-claims", "Ecdat/Benefits", "binary", "ui == 'yes'",
              "joblost statemb stateur rr tenure age married sex", "sex", linear=True),
        Table("heart-attacks", "DAAG/monica", "binary", "outcome == 'dead'",
              "angina stroke hichol smstat age premi diabetes sex", "sex"),
        Table("smokers", "AER/SmokeBan", "binary", "smoker == 'yes'", "education age ban hispanic gender", "gender"),
    ],
    "rare": [
        Table("crash-deaths", "DAAG/nassCDS", "binary", "dead == 'dead'",
              "dvcat ageOFocc seatbelt frontal airbag sex occRole", "seatbelt", linear=True),
        Table("bad-loans", "modeldata/lending_club", "binary", "Class == 'bad'",
              "int_rate inq_last_6mths open_il_12m term verification_status revol_util", "term", linear=True),
        Table("caravan-buyers", "ISLR/Caravan", "binary", "Purchase == 'Yes'",
              "PPERSAUT PBRAND APLEZIER MKOOPKLA MOPLLAAG PWAPART MRELGE MINKGEM", linear=True),
        Table("mortgage-denials", "AER/HMDA", "binary", "deny == 'yes'",
              "insurance pirat chist phist lvrat single selfemp", "single", linear=True),
        Table("tumour-relapse", "survival/nwtco", "binary", "rel", "histol stage age study", "study", linear=True),
        Table("mortality", "survival/flchain", "binary", "death", "age kappa creatinine sex", "sex", linear=True),
        Table("uninsured", "AER/HealthInsurance", "binary", "insurance == 'no'",
              "education selfemp married age family region", "region", linear=True),
        Table("remote-work", "modeldata/stackoverflow", "binary", "Remote == 'Remote'",
              "CompanySizeNumber Country Salary YearsCodedJob OpenSource Hobby", "Country"),
    ],
    "labels only": [
        Table("spam", "DAAG/spam7", "binary", "yesno == 'y'", "bang dollar money crl.tot n000 make", labels_only=True),
        Table("penguins", "palmerpenguins/penguins", "multiclass", "species",
              "bill_length_mm bill_depth_mm flipper_length_mm body_mass_g sex", "sex", linear=True, labels_only=True),
        Table("storm-status", "dplyr/storms", "multiclass", "status", "wind pressure lat long month", "month",
              common_storms, labels_only=True, unit="storm"),
        Table("juice-brand", "ISLR/OJ", "binary", "Purchase == 'CH'", "LoyalCH PriceDiff Store7 SpecialCH", "Store7",
              linear=True, labels_only=True, test_rows=375),
        Table("card-approvals", "AER/CreditCard", "binary", "card == 'yes'",
              "reports active income owner dependents majorcards", "owner", labels_only=True),
        Table("drunk-rides", "Stat2Data/YouthRisk2007", "binary", "`ride.alc.driver`",
              "smoke grade age4 DriverLicense female", "DriverLicense", labels_only=True),
    ],
    "dated": [
        Table("late-arrivals", "nycflights13/flights", "binary", "arr_delay > 15",
              "dep_delay hour carrier distance origin weekday", "origin", flown, date="date"),
        Table("police-searches", "carData/MplsStops", "binary", "personSearch == 'YES'",
              "problem lat long hour precinct", "precinct", searches, date="date"),
        Table("email-spam", "openintro/email", "binary", "spam",
              "num_char line_breaks sent_email to_multiple number format re_subj attach", "format", date="time"),
        Table("rainfall", "crch/RainIbk", "regression", "rain", " ".join(f"rainfc.{n}" for n in range(1, 9)),
              date="rownames"),
    ],
    "multiclass": [
        Table("diamond-cuts", "ggplot2/diamonds", "multiclass", "cut", "table depth carat color clarity", "color"),
        Table("job-lengths", "modeldata/hpc_data", "multiclass", "`class`",
              "compounds input_fields protocol iterations hour day", "day"),
        Table("party-choice", "carData/BEPS", "multiclass", "vote",
              "Hague Blair Europe Kennedy age gender", "gender", linear=True),
        Table("tuna-brand", "Ecdat/Tuna", "multiclass", "choice",
              "previous price_skw price_cosw price_sko price_coso price_pw", "previous", previous_choice, unit="hid"),
        Table("plebiscite", "carData/Chile", "multiclass", "vote", "statusquo education age sex income region", "sex"),
        Table("cracker-brand", "Ecdat/Cracker", "multiclass", "choice",
              "previous price_nabisco price_private price_sunshine price_kleebler", "previous",
              lambda data: previous_choice(data.rename(columns={"id": "hid"})), unit="hid"),
        Table("ketchup-brand", "Ecdat/Catsup", "multiclass", "choice",
              "previous price_heinz32 price_heinz28 price_hunts32 price_heinz41", "previous",
              lambda data: previous_choice(data.rename(columns={"id": "hid"})), unit="hid"),
        Table("poverty-views", "carData/WVS", "multiclass", "poverty", "country age degree religion gender", "country"),
    ],
    "seasonal": [
        Series("train-riders", "modeldata/Chicago", daily("ridership", "date", "2005", "2016"), 730, 182, 7, 7),
        Series("victoria-power", "fpp2/elecdemand", lambda data: spaced("Demand", "2014", "30min")(data)
               .resample("h").mean(), 1008, 336, 24, 24),
        Series("british-power", "forecast/taylor", spaced("^x$", "2000-06-05", "30min"), 672, 336, 48),
        Series("us-power", "fpp2/usmelec", spaced("value", "1973", "MS"), 120, 36, 12),
        Series("canadian-gas", "fpp3/canadian_gas", spaced("Volume", "1960", "MS"), 120, 36, 12),
        Series("british-spending", "AER/UKNonDurables", spaced("value", "1955", "QS"), 40, 24, 4),
        Series("sea-temperature", "Stat2Data/KeyWestWater", spaced("WaterTemp", "2016-10-03", "h"), 1008, 336, 24),
        Series("drink-sales", "modeldata/drinks", spaced("^S4248", "1992", "MS"), 96, 36, 12),
        Series("bridge-traffic", "Stat2Data/PeaceBridge2003", spaced("Traffic", "2003", "MS"), 48, 36, 12),
        Series("basin-temperature", "DAAG/mdbAVtJtoD", spaced("value", "1950", "MS"), 120, 60, 12),
        Series("airport-temperature", "nycflights13/weather", lambda data: daily(
               "temp", "time_hour", "2013", "2013", "h")(data.query("origin == 'JFK'")).tz_localize(None),
               1008, 336, 24),
        Series("clemson-heat", "stevedata/clemson_temps", daily("tmax", "date", "2005", "2019"), 730, 365),
    ],
    "random walk": [
        Series("dow", "stevedata/DJIA", daily("value", "date", "1998", "2013", "B"), 500, 250),
        Series("gold", "AER/GoldSilver", daily("gold", "rownames", "1984", "2003", "B"), 500, 250),
        Series("exchange-rates", "Ecdat/Garch", lambda data: data.set_index(
               pd.to_datetime(data["date"], format="%y%m%d"))[["dm", "cd", "sf", "bp"]].asfreq("B").ffill(), 250, 120),
        Series("nyse", "AER/NYSESW", daily("dat", "rownames", "1990", "2005", "B"), 500, 250),
        Series("interest-rates", "Ecdat/Irates", spaced("^r(3|12|60|120)$", "1946-12", "MS"), 96, 48),
        Series("sterling", "stevedata/ukg_eeri", daily("value", "date", "1995", "2015", "B"), 500, 250),
        Series("commodities", "stevedata/commodity_prices", spaced("^(oil_b|coffee_a|tea_c|sugar_w)", "1960", "MS"),
               120, 48),
    ],
    "panel": [
        Series("state-births", "mosaicData/Birthdays", state_births, 182, 56, 7),
        Series("carrier-delays", "nycflights13/flights", carrier_delays, 56, 28, 7),
        Series("home-sales", "ggplot2/txhousing", lambda data: wide(data, day(data.assign(day=1)), "city", "sales"),
               36, 18, 12),
        Series("industry-jobs", "fpp3/us_employment", industry_jobs, 60, 24, 12, 3),
        Series("visitor-nights", "fpp2/visnights", spaced("^[A-Z]{3}", "1998", "QS"), 20, 8, 4),
        Series("cigarette-sales", "Ecdat/Cigar", lambda data: wide(
               data, pd.to_datetime(data["year"] + 1900, format="%Y"), "state", "sales"), 8, 4),
        Series("road-deaths", "AER/USSeatBelts", lambda data: wide(
               data, pd.to_datetime(data["year"], format="%Y"), "state", "fatalities"), 7, 4),
        Series("city-temperatures", "mosaicData/Weather", lambda data: wide(
               data, pd.to_datetime(data["date"]), "city", "avg_temp"), 120, 60),
        Series("swiss-air", "robustbase/ambientNOxCH", lambda data: spaced("^[a-z]{2}$", "2004", "D")(
               data.ffill().bfill()), 84, 42, 7),
        Series("pizza-sales", "gt/pizzaplace", lambda data: events(
               pd.to_datetime(data["date"]), data["name"], "D", slice(0, 32)), 84, 28, 7),
    ],
    "intermittent": [
        Series("cancellations", "nycflights13/flights", cancellations, 56, 28),
        Series("bird-strikes", "openintro/birds", lambda data: events(
               pd.to_datetime(data["date"], format="mixed"), data["state"], "W", slice(10, 45)), 104, 26),
        Series("use-of-force", "openintro/mn_police_use_of_force", lambda data: events(
               pd.to_datetime(data["response_datetime"]), data["neighborhood"], "W", slice(10, 50)), 52, 26),
        Series("rodent-captures", "ratdat/complete", lambda data: events(
               day(data), data["species_id"], "MS", slice(6, 20)), 48, 24),
        Series("london-murders", "openintro/london_murders", lambda data: events(
               pd.to_datetime(data["date"]), data["borough"], "MS", slice(0, 25)), 24, 12),
        Series("film-ratings", "dslabs/movielens", lambda data: events(
               pd.to_datetime(data["timestamp"], unit="s"), data["movieId"], "MS", slice(0, 40))["2000":], 48, 24),
    ],
}

# Once a rule has been changed for the sake of these, move them above and choose others.
REPORT: dict[str, list[Table | Series]] = {
    "symmetric": [
        Table("college-grades", "wooldridge/gpa2", "regression", "colgpa", "hsperc sat tothrs female hsize", "female"),
        Table("school-maths", "wooldridge/catholic", "regression", "math12",
              "read12 lfaminc fatheduc motheduc female cathhs", "female"),
        Table("london-exams", "mlmRev/Exam", "regression", "normexam", "standLRT intake schavg sex schgend", "schgend",
              unit="school"),
    ],
    "skewed": [
        Table("canadian-wages", "carData/SLID", "regression", "wages", "age education sex language", "sex",
              loss="gamma"),
        Table("graduate-earnings", "causaldata/scorecard", "regression", "earnings_med",
              "pred_degree_awarded_ipeds state_abbr count_working year", "pred_degree_awarded_ipeds", unit="unitid"),
    ],
    "counts": [
        Table("family-size", "AER/GSS7402", "regression", "kids", "age education siblings year city16", "city16",
              loss="poisson", states_loss=True),
        Table("drinks-a-day", "stevedata/nesarc_drinkspd", "regression", "s2aq8b", "age sex educ marital region",
              "region", loss="poisson"),
    ],
    "mostly zeros": [
        Table("earned-income", "wooldridge/labsup", "regression", "labinc", "educ age kids agefstm nonmomi black",
              "black", loss="poisson"),
    ],
    "heavy tails": [
        Table("patent-citations", "sandwich/InstInnovation", "regression", "cites",
              "precites randd year sales employment institutions sp500", "sp500", loss="poisson", unit="company"),
    ],
    "balanced": [
        Table("replies", "causaldata/black_politicians", "binary", "responded",
              "treat_out south leg_democrat totalpop leg_senator urbanpercent", "south"),
        Table("results-collected", "causaldata/thornton_hiv", "binary", "got", "any tinc distvct age", linear=True),
        Table("swings", "Stat2Data/Kershaw", "binary", "Swing == 'Yes'",
              "Zone StrikeCount BallCount PitchType StartSpeed BatterHand", "BatterHand"),
    ],
    "rare": [
        Table("liver-deaths", "survival/nafld1", "binary", "status", "age bmi male height", "male"),
        Table("alcohol-abuse", "wooldridge/alcohol", "binary", "abuse",
              "fathalc mothalc famsize married educ age white", "married", linear=True),
    ],
    "labels only": [
        Table("union-members", "Ecdat/Males", "binary", "union == 'yes'", "industry occupation wage school exper",
              labels_only=True, unit="nr"),
    ],
    "dated": [
        Table("home-goals", "vcd/Bundesliga", "regression", "HomeGoals", "HomeTeam AwayTeam Round",
              prepare=lambda data: data.dropna(subset="Date").query("Year >= 1995"), loss="poisson", date="Date"),
    ],
    "multiclass": [
        Table("ketchup-choice", "Ecdat/Ketchup", "multiclass", "choice",
              "previous price_heinz price_hunts price_delmonte price_stb", "previous",
              lambda data: previous_choice(data.rename(columns=lambda name: name.removeprefix("Ketchup."))),
              unit="hid"),
        Table("self-rated-health", "stevedata/mm_nhis", "multiclass", "hlth", "yedu inc age empl famsize fml", "fml"),
    ],
    "seasonal": [
        Series("english-rain", "texmex/rain", lambda data: spaced("dat", "1914", "D")(data).resample("MS").mean(),
               120, 60, 12),
        Series("orange-frost", "Ecdat/Orange", lambda data: spaced("fdd", "1948", "MS")(data.fillna(0)), 120, 72, 12),
        Series("tweets", "dslabs/trump_tweets", lambda data: events(
               pd.to_datetime(data["created_at"]), data["is_retweet"].astype(str), "D", slice(1))["2013":],
               182, 182, 7),
        Series("german-carbon", "Stat2Data/CO2Germany", spaced("CO2", "2011-04", "D"), 77, 56),
    ],
    "random walk": [
        Series("swiss-stocks", "AER/MSCISwitzerland", daily("dat", "rownames", "1995", "2012", "B"), 500, 250),
        Series("wool-prices", "boot/wool", spaced("value", "1976-07", "W"), 104, 52),
        Series("us-unemployed", "ggplot2/economics", spaced("unemploy", "1967-07", "MS"), 120, 60),
    ],
    "panel": [
        Series("life-expectancy", "dslabs/gapminder", lambda data: wide(data.query("continent == 'Europe'"),
               pd.to_datetime(data["year"], format="%Y"), "country", "life_expectancy"), 15, 10),
        Series("hepatitis", "dslabs/us_contagious_diseases", lambda data: wide(data.query("disease == 'Hepatitis A'"),
               pd.to_datetime(data["year"], format="%Y"), "state", "count"), 12, 8),
    ],
    "intermittent": [
        Series("clinic-tests", "medicaldata/covid_testing", lambda data: events(
               pd.to_datetime(data["pan_day"], unit="D", origin="2020-03"), data["clinic_name"], "D", slice(5, 35)),
               35, 28),
        Series("artworks", "modeldata/tate_text", lambda data: events(
               pd.to_datetime(data["year"], format="%Y"), data["medium"], "YS", slice(0, 25)), 10, 8),
    ],
}

# Held out from every rule but one: intervals allow for calmer seasons since `pet-licences` showed the need.
EXTRA: dict[str, list[Table | Series]] = {
    "seasonal": [
        Series("us-births", "mosaicData/BirthsSSA", daily("births", "date", "2000", "2014"), 364, 182, 7),
        Series("road-pollution", "robustbase/NOxEmissions", spaced("^LNOx$", "2004", "h"), 1008, 336, 24),
        Series("dutch-sales", "AER/DutchSales", spaced("value", "1960-05", "MS"), 96, 48, 12),
        Series("melbourne-heat", "quantreg/MelTemp", spaced("value", "1981", "D"), 180, 120),
        Series("island-deaths", "dslabs/pr_death_counts", daily("deaths", "date", "2015", "2017"), 182, 91),
    ],
    "random walk": [
        Series("petrol-price", "quantreg/gasprice", spaced("value", "1990", "W"), 104, 78),
        Series("pepper-prices", "AER/PepperPrice", spaced("^(black|white)$", "1973-10", "MS"), 72, 48),
    ],
    "panel": [
        Series("great-lakes", "DAAG/greatLakes", spaced("^(Erie|michHuron|Ontario|StClair)$", "1918", "YS"), 30, 20),
        Series("league-runs", "openintro/mlb_teams", lambda data: wide(
               data.query("year >= 1961"), pd.to_datetime(data["year"], format="%Y"), "team_name", "runs_scored"),
               15, 10),
        Series("coffee-imports", "stevedata/coffee_imports", lambda data: wide(
               data.query("value > 100"), pd.to_datetime(data["year"], format="%Y"), "country", "value"), 10, 6),
    ],
    "intermittent": [
        Series("pet-licences", "openintro/seattlepets", lambda data: events(
               pd.to_datetime(data["license_issue_date"]), data["primary_breed"], "D", slice(10, 50))["2017":], 84, 56),
    ],
}
# fmt: on
HALVES = {"tune": TUNE, "report": REPORT, "extra": EXTRA}
