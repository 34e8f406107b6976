//! The words that the rules know, in English and Chinese. `_` is a path, an identifier or a quotation.

use super::phrases::Phrases;

// The shape of a text.

pub const JOINERS: Phrases = Phrases(
    "and,then,but,so,or,plus,before,after,并且,并,然后,之后,以后,后,接着,顺便,同时,以及,再,但是,但,和",
);
pub const NOT_JOINERS: Phrases = Phrases("合并,并发,并行,后端,后台,后缀,最后,不再");
pub const FILLERS: Phrases = Phrases(
    "please,pls,kindly,just,only,also,now,first,next,finally,ok,okay,hi,hey,hmm,thanks,thank you,can you,\
     could you,would you,will you,you,i want you to,i need you to,i'd like you to,help me,let's,lets,go ahead,\
     try to,don't forget to,do not forget to,carefully,quickly,thoroughly,\
     请你,请帮我,请问,麻烦,帮我,帮忙,给我,你,能不能,可以,先,只,只做,只要,仅,别忘了,不要忘了,仔细,认真,深度,完全,谢谢,嗯,请",
);
pub const NEGATIONS: Phrases = Phrases(
    "don't,dont,do not,never,no need,no changes,no edits,no code,without,不要,不用,不必,无需,不需要,别,勿,不改,不修改",
);
pub const LOG_OPENINGS: Phrases = Phrases(
    "$ ,> ,--> ,@@,error:,error[,warning:,Error:,ERROR,WARN,INFO ,DEBUG ,FAILED,[ERROR,[WARN,[INFO,Traceback,File \",thread '",
);
pub const EXTENSIONS: Phrases = Phrases(
    "rs,py,js,jsx,ts,tsx,go,c,h,cc,cpp,hpp,cs,java,kt,swift,rb,php,sh,sql,html,css,scss,vue,svelte,md,txt,\
     toml,json,yaml,yml,xml,proto,lua,dart,scala,ex,zig",
);

// Grammar.

pub const DETERMINERS: Phrases =
    Phrases("the,a,an,my,our,this,these,those,it,them,all,any,every,each,some,everything,anything,whatever");
pub const PREPOSITIONS: Phrases =
    Phrases("for,in,of,on,to,with,about,from,under,across,at,especially,particularly,if,when");
/// What opens a statement.
pub const SUBJECTS: Phrases = Phrases("_,i,i'm,i've,we,it's,they,there,that,我,我们,这,它");
pub const AFTER_VERBS: Phrases = Phrases(
    "_,for,how,what,where,only,head,pr,staged,uncommitted,recent,code,changes,usages,uses,references,callers,一下,下",
);
pub const MODIFIERS: Phrases = Phrases(
    "remaining,missing,new,detailed,short,api,user,implementation,migration,technical,step by step,getting started",
);
/// After these, the word before was a part of a Chinese noun.
pub const NOUN_ENDINGS: Phrases =
    Phrases("框,页,栏,器,的,时,功能,按钮,结果,记录,列表,任务,流程,服务,引擎,不到");

// Work for `coding`.

pub const WORK: Phrases = Phrases(
    "fix,add,implement,write,create,make,build,change,update,edit,modify,remove,delete,drop,rename,move,replace,\
     refactor,rewrite,clean,simplify,optimize,optimise,improve,speed,upgrade,bump,migrate,port,convert,install,\
     set,configure,enable,disable,support,handle,run,test,debug,investigate,resolve,address,apply,correct,repair,\
     patch,merge,rebase,revert,push,commit,stage,deploy,release,format,extract,split,generate,use,do,go,get,put,\
     continue,finish,start,stop,open,save,send,post,ship,execute,solve,find out,figure out,i want,i need,we need",
);
/// Chinese often puts the object first, so these count anywhere in a clause.
pub const CHINESE_WORK: Phrases = Phrases(
    "修,改,加,删,写,把,实现,创建,新建,新增,生成,更新,升级,优化,重构,迁移,替换,移除,去掉,重命名,合并,运行,执行,跑,部署,\
     安装,支持,处理,解决,调试,排查,调整,统一,推送,提交,开发,继续,完成,做,清理,补,限制,一下",
);
/// After a word such as "search", these make it the name of a feature.
pub const CHINESE_ADDING: Phrases = Phrases("加个,加上,加一,增加,支持");
/// These ask for a change wherever they stand.
pub const CHANGES: Phrases = Phrases(
    "fixing,fixed,to fix,fix it,fix them,fix any,fix all,fix the,fix what*,correcting,corrected,removing,\
     deleting,replacing,renaming,applying,implementing,to remove,to delete,to replace,to rename,should be,\
     must be,it should,they should,应该,need to be,needs to be,修复,修好,修掉,修正,改掉,改成,改为,改好,改正,改一下,删掉,删除,去掉,替换,换成",
);
pub const QUESTIONS: Phrases =
    Phrases("what,what's,how,which,who,where,when,is,are,does,did,can,could,should,would,will");
pub const EXPLANATIONS: Phrases = Phrases(
    "why,explain,describe,how does,how it,how do,为什么,为何,怎么,如何,什么,解释,介绍,原理,干嘛,啥,吗",
);
pub const REPORTING: Phrases =
    Phrases("tell me,let me know,list,report,point out,focus,flag,suggest,告诉我,列出,指出,重点");
pub const SYMPTOMS: Phrases = Phrases(
    "crash*,fail*,broke*,break*,bug,bugs,wrong,hang,hangs,panic*,throws,leak*,slow,flaky,blank,stuck,missing,\
     regression,not,doesn't,isn't,won't,can't,cannot,no longer,times out,\
     报错,出错,崩溃,失败,坏了,异常,卡,慢,没反应,无法,不能,不了,不开,不对,不到,不工作,不显示,不生效,泄漏,重复",
);

// Work for the other types.

pub const REVIEW: Phrases = Phrases(
    "review,code review,do a review,do a code review,audit,critique,look over,审查,代码审查,审阅,评审,代码评审,审核,审计",
);
/// What a review may be asked to look for.
pub const CONCERNS: Phrases = Phrases(
    "error handling,style,performance,security,readability,correctness,naming,edge cases,性能,可读性",
);
pub const INSPECT: Phrases = Phrases("check,inspect,look at,give me feedback,检查,看看,看一下");
pub const REVIEWED: Phrases = Phrases("changes,diff,pr,pull request,last commit,改动,变更,有没有问题");

pub const PLAN: Phrases = Phrases("plan,plan out,规划");
pub const PRODUCE: Phrases =
    Phrases("write,make,create,draft,propose,give me,come up with,design,写,编写,制定,设计,生成,添加");
pub const PLANS: Phrases = Phrases("plan,design,architecture,roadmap,方案,计划");

pub const SEARCH: Phrases = Phrases("find,search,grep,查找,搜索,搜,找,找到,找出");
pub const WHERE: Phrases = Phrases(
    "where is,where's,where are,where do,where does,which file,which files,locate,look up,show me where,who calls",
);
pub const CHINESE_WHERE: Phrases = Phrases("在哪,哪里,哪个文件,哪些文件");
/// Finding these takes thought or work, and the answer is not a list of places.
pub const NOT_PLACES: Phrases =
    Phrases("way,ways,cause,fix,solution,problem*,issue*,should,原因,问题,办法,方案,应该,优化,错");

pub const REPAIR: Phrases = Phrases("fix,resolve,clear,clean up,address,修复,解决,消除,清理");
pub const DIAGNOSTICS: Phrases = Phrases(
    "diagnostics,type error,type errors,compile errors,compiler errors,compilation errors,compiler warnings,\
     lsp errors,lsp diagnostics,lint errors,lint warnings,warnings,类型错误,编译错误,编译警告,诊断",
);

pub const COMMIT: Phrases = Phrases("commit,提交");
/// A request to commit has no other words. "All" is absent because it would need staging.
pub const COMMIT_WORDS: Phrases = Phrases(
    "commit,git,write,generate,make,create,the,a,my,this,these,it,what,what's,is,i,i've,have,staged,changes,change,\
     with,for,good,message,please,now,提交,一下,暂存,区,已,的,改动,更改,修改的,代码,生成,写,信息,这些,我,当前,吧",
);

pub const DRAFTING: Phrases = Phrases("write,generate,写,生成");

pub const DOCUMENT: Phrases = Phrases("document");
pub const EXTEND: Phrases = Phrases("add,update,improve,expand,generate,更新,补充,完善");
pub const DOCUMENTS: Phrases =
    Phrases("documentation,docs,readme,docstring,docstrings,doc comments,changelog,guide,tutorial,文档,注释");
pub const CHINESE_FOR: Phrases = Phrases("给,为");

// The model.

/// Phrases in which a word that would choose Pro means something else.
pub const ACCIDENTS: Phrases = Phrases(
    "macbook pro,mac pro,ipad pro,iphone pro,surface pro,windows pro,pro rata,pro rated,pro forma,pro tip*,\
     pro plan*,pro tier*,pro user*,pro account*,pro version*,pro 版,深度学习,深度优先,深度拷贝,深度求索,递归深度,\
     嵌套深度,最大深度,类型安全,线程安全,安全区",
);
pub const MANY_MODULES: Phrases = Phrases(
    "several modules,multiple modules,many modules,all modules,every module,across modules,cross module,\
     across the codebase,whole codebase,entire codebase,多个模块,几个模块,所有模块,跨模块",
);
